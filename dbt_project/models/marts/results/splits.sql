select
    {{ labels() }},
    null::varchar as target,
    protocol,
    null::double as target_fraction,
    seed,
    source_split,
    test_id,
    subset
from {{ of_current_runs(source('results', 'source_splits')) }}
union all
select
    {{ labels() }},
    target,
    protocol,
    target_fraction,
    seed,
    null as source_split,
    test_id,
    subset
from {{ of_current_runs(source('results', 'target_splits')) }}
