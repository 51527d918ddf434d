select
    records.* exclude (cells),  -- noqa: RF02
    records.cells as cells_as_typed,
    test_states.test_state
from {{ source('raw', 'records') }} as records
inner join {{ source('raw', 'test_states') }} as test_states
    on records.test_id = test_states.test_id
