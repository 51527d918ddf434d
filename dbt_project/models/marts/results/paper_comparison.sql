with figures as (
    select
        runs.study,
        papers.*
    from {{ ref('int_paper_figures') }} as papers
    inner join {{ ref('int_current_runs') }} as runs on papers.paper = runs.paper
)

select
    ours.study,
    ours.effort,
    ours.stale,
    ours.simulated,
    figures.paper,
    -- The tests of Wang et al. are not public, so only their method can be compared.
    if(figures.paper = 'xue2024', 'same data', 'different data') as compared_on,
    ours.target,
    ours.method,
    ours.feature_set,
    ours.protocol,
    ours.role,
    ours.target_fraction,
    ours.subset,
    ours.scale,
    ours.evaluations,
    figures.r2::double as r2_paper,
    ours.r2_median,
    ours.r2_mean,
    ours.r2_p10,
    ours.r2_p90,
    ours.r2_best,
    figures.rmse::double as rmse_paper,
    ours.rmse_median,
    ours.rmse_p10,
    ours.rmse_p90,
    figures.mae::double as mae_paper,
    ours.mae_median,
    ours.mae_p10,
    ours.mae_p90
from {{ ref('metric_summary') }} as ours
inner join figures
    on
        ours.study = figures.study
        and ours.method in (figures.method, figures.method || '_log')
        and ours.feature_set = coalesce(figures.feature_set, ours.feature_set)
        and ours.role = figures.model_role
        and ours.target_fraction is not distinct from figures.target_fraction::double
        and ours.subset = figures.subset
        and ours.scale = figures.scale
order by ours.study, ours.target, ours.method, ours.protocol, ours.target_fraction, ours.role
