select
    {{ labels() }},
    target,
    method,
    feature_set,
    role,
    scale,
    test_id,
    feature,
    feature_value,
    shap_value,
    base_value,
    model_output
from {{ of_current_runs(source('results', 'shap_values')) }}
