select
    {{ labels() }},
    target,
    source_split,
    method,
    feature,
    rank,
    mean_abs_shap,
    selected
from {{ of_current_runs(source('results', 'feature_rankings')) }}
