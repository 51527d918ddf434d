with shown as (
    select
        study,
        target,
        target_fraction,
        count(*) filter (where subset = 'train') / count(distinct seed) as tests_shown
    from {{ ref('splits') }}
    where protocol = 'by_condition' and target is not null
    group by all
)

select
    {{ labels() }},
    target,
    method,
    target_fraction,
    tests_shown,
    evaluations,
    rmse_transfer,
    rmse_baseline
from {{ ref('transfer_gain') }}
inner join shown using (study, target, target_fraction)
where protocol = 'by_condition'
order by study, target, method, target_fraction
