select
    {{ labels() }},
    target,
    source_split,
    len(features) as subset_size,
    features,
    r2,
    rmse,
    chosen
from {{ of_current_runs(source('results', 'feature_subsets')) }}
