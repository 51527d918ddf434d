select
    correction_id,
    test_id,
    new_state,
    reason,
    corrected_at
from {{ source('raw', 'corrections') }}
