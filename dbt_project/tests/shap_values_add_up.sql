{{ config(tags='report') }}

with sums as (
    select
        study,
        target,
        method,
        role,
        test_id,
        any_value(base_value) + sum(shap_value) as summed,
        any_value(model_output) as model_output
    from {{ ref('shap_values') }}
    group by all
)

select * from sums
where not abs(summed - model_output) <= 1e-3 * greatest(abs(model_output), 1)
