select curves.*
from {{ source('serving', 'curves') }} as curves
inner join {{ ref('model_versions') }} as versions on curves.model_version = versions.model_version
where versions.model_state = 'serving'
