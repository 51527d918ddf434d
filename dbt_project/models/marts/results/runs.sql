select
    study,
    effort,
    simulated,
    result_key,
    run_state,
    definition,
    started_at,
    finished_at
from {{ source('results', 'runs') }}
