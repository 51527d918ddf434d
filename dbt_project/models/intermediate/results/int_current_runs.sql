-- A candidate is a finished run on trial: it is accepted only if the data tests pass on it.
select
    runs.result_key,
    runs.study,
    runs.effort,
    runs.paper,
    runs.simulated,
    runs.features,
    runs.finished_at,
    coalesce(runs.inputs_key != files.inputs_key, true) as stale
from {{ source('results', 'runs') }} as runs
left join {{ source('results', 'study_files') }} as files on runs.study = files.study
where runs.run_state in ('candidate', 'accepted')
qualify row_number() over (partition by runs.study order by runs.run_state = 'accepted') = 1
