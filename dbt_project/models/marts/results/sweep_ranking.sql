select
    {{ labels() }},
    target,
    protocol,
    rank() over (partition by study, target, protocol order by avg(rmse_transfer)) as rank,
    method,
    avg(rmse_transfer) as rmse_transfer,
    avg(rmse_baseline) as rmse_baseline
from {{ ref('transfer_gain') }}
where target_fraction > 0
group by {{ labels() }}, target, protocol, method
order by study, target, protocol, rank
