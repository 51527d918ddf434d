with targets as (
    select
        study,
        target,
        bool_or(campaign like 'xue2024-%') as saw_target
    from {{ ref('study_tests') }}
    group by study, target
)

select
    {{ labels() }},
    target,
    rank() over (partition by study, target order by rmse_median) as rank,
    method,
    role,
    feature_set,
    evaluations,
    rmse_median,
    rmse_p10,
    rmse_p90,
    pow(10, rmse_median) as error_factor,
    r2_median,
    mae_median,
    pcc_median,
    target_fraction,
    -- The bundled tests were the main ones on which the life model's form and priors were chosen.
    if(
        method = 'life_model' and saw_target,
        'Its priors were chosen with these tests in view, so its rank here may flatter it.',
        null
    ) as note
from {{ ref('metric_summary') }}
inner join {{ ref('int_headlines') }} using (study, protocol, target_fraction)
inner join targets using (study, target)
where subset = 'test' and scale = 'log10'
order by study, target, rank
