select
    {{ labels() }},
    source_split,
    feature,
    minimum,
    maximum,
    span,
    median
from {{ of_current_runs(ref('int_feature_bounds')) }}
