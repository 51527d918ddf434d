select
    {{ labels() }},
    target,
    method,
    feature_set,
    role,
    source_split,
    trial,
    settings,
    cv_r2,
    cv_r2 is null as pruned,
    chosen
from {{ of_current_runs(source('results', 'trials')) }}
