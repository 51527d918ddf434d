select
    {{ labels() }},
    target,
    test_id,
    condition_id,
    material,
    campaign,
    cycles,
    runout
from {{ of_current_runs(source('results', 'study_tests')) }}
