select
    {{ labels() }},
    result_key,
    target,
    method,
    feature_set,
    role,
    source_split,
    target_fraction,
    features,
    settings,
    bounds,
    cv_r2,
    file
from {{ of_current_runs(source('results', 'models')) }}
