select distinct
    study,
    protocol,
    target_fraction
from {{ of_current_runs(source('results', 'target_splits')) }}
where headline
