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
    pcc_median
from {{ ref('metric_summary') }}
where protocol = 'by_condition' and target_fraction = 0.3 and subset = 'test' and scale = 'log10'
order by study, target, rank
