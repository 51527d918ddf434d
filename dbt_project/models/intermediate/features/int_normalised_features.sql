select
    bounds.result_key,
    bounds.source_split,
    tests.test_id,
    bounds.feature,
    known.feature_value,
    (coalesce(known.feature_value, bounds.median) - bounds.minimum) / bounds.span as normalised
from {{ ref('int_feature_bounds') }} as bounds
inner join {{ source('results', 'study_tests') }} as tests on bounds.result_key = tests.result_key
left join {{ source('results', 'study_features') }} as known
    on
        tests.result_key = known.result_key
        and tests.test_id = known.test_id
        and bounds.feature = known.feature
where bounds.feature not in ('cycles', 'log_life')
