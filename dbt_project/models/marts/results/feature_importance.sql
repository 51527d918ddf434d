with means as (
    select
        {{ labels() }},
        target,
        method,
        feature_set,
        role,
        scale,
        feature,
        avg(abs(shap_value) order by test_id) as mean_abs_shap
    from {{ ref('shap_values') }}
    group by all
)

select
    *,
    row_number() over (
        partition by study, target, method, role order by mean_abs_shap desc, feature asc
    ) as rank
from means
order by study, target, method, role, rank
