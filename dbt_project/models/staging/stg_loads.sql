select
    load_id,
    file_name,
    sha256,
    campaigns,
    understood_as,
    remarks,
    dataset,
    credit,
    licence,
    loaded_at
from {{ source('raw', 'loads') }}
