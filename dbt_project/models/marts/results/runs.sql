select
    study,
    effort,
    simulated,
    result_key,
    run_state,
    definition,
    started_at,
    finished_at,
    libraries
from {{ source('results', 'runs') }}
