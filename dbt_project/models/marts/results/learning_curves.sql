with shown as (
    select
        study,
        target,
        protocol,
        target_fraction,
        count(*) filter (where subset = 'train') / count(distinct seed) as tests_shown
    from {{ ref('splits') }}
    where protocol = 'by_condition' and target is not null
    group by all
),

gains as (
    select
        gain.*,
        shown.tests_shown
    from {{ ref('transfer_gain') }} as gain
    inner join shown using (study, target, protocol, target_fraction)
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
from gains
order by study, target, method, target_fraction
