with forecasts as (
    select
        predictions.*,
        headlines.study is not null as headline
    from {{ ref('predictions') }} as predictions
    left join {{ ref('int_headlines') }} as headlines using (study, protocol, target_fraction)
)

-- A run-out is known to miss the interval only when it has already outlasted it.
select
    {{ labels() }},
    target,
    role,
    target_fraction,
    count(*) as specimens,
    avg((cycles < cycles_lower and not runout)::integer) as share_below,
    avg((cycles > cycles_upper)::integer) as share_above,
    1 - share_below - share_above as coverage,
    headline
from forecasts
where
    cycles_lower is not null and protocol = 'by_condition' and subset = 'test'
    and target is not null
group by {{ labels() }}, target, role, target_fraction, headline
order by study, target, role, target_fraction
