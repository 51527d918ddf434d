select
    {{ labels() }},
    target,
    method,
    feature_set,
    protocol,
    role,
    target_fraction,
    subset,
    scale,
    count(*) as evaluations,
    {%- for metric in ['r2', 'rmse', 'mae', 'pcc'] %}
        avg({{ metric }} order by seed, source_split) as {{ metric }}_mean,
        stddev_samp({{ metric }} order by seed, source_split) as {{ metric }}_sd,
        median({{ metric }}) as {{ metric }}_median,
        quantile_cont({{ metric }}, 0.1) as {{ metric }}_p10,
        quantile_cont({{ metric }}, 0.9) as {{ metric }}_p90,
    {%- endfor %}
    max(r2) as r2_best
from {{ ref('metrics') }}
group by all
