select distinct
    {{ labels() }},
    stage,
    message
from {{ of_current_runs(source('results', 'notes')) }}
