with pairs as (
    select
        {{ labels() }},
        target,
        method,
        protocol,
        target_fraction,
        seed,
        source_split,
        max(r2) filter (where role = 'transfer') as r2_transfer,
        max(r2) filter (where role = 'baseline') as r2_baseline,
        max(rmse) filter (where role = 'transfer') as transfer_error,
        max(rmse) filter (where role = 'baseline') as baseline_error
    from {{ ref('metrics') }}
    where target_fraction is not null and subset = 'test' and scale = 'log10'
    group by all
)

select
    {{ labels() }},
    target,
    method,
    protocol,
    target_fraction,
    count(*) as evaluations,
    median(r2_transfer) as r2_transfer,
    median(r2_baseline) as r2_baseline,
    avg(transfer_error order by seed, source_split) as rmse_transfer,
    avg(baseline_error order by seed, source_split) as rmse_baseline,
    1 - rmse_transfer / nullif(rmse_baseline, 0) as gain,
    avg((transfer_error < baseline_error)::integer) as share_won
from pairs
group by {{ labels() }}, target, method, protocol, target_fraction
order by study, target, method, protocol, target_fraction
