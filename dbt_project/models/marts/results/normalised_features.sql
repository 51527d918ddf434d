select
    {{ labels() }},
    source_split,
    test_id,
    feature,
    feature_value,
    normalised
from {{ of_current_runs(ref('int_normalised_features')) }}
