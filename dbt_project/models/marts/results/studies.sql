with counts as (
    select
        study,
        count(*) filter (where target is null) as source_tests,
        count(target) as target_tests,
        count(*) filter (where runout) as runouts
    from {{ ref('study_tests') }}
    group by study
)

select
    coalesce(files.study, runs.study) as study,
    runs.effort,
    runs.stale,
    runs.simulated,
    case
        when files.study is null then 'removed'
        when files.problem is not null then 'invalid'
        when failures.problem is not null then 'failed'
        when runs.study is null then 'not run'
        when runs.stale then 'stale'
        else 'current'
    end as study_state,
    coalesce(files.problem, failures.problem) as problem,
    files.description,
    runs.paper,
    runs.features,
    counts.source_tests,
    counts.target_tests,
    counts.runouts,
    runs.finished_at,
    runs.result_key,
    files.file_key
from {{ source('results', 'study_files') }} as files
full outer join {{ ref('int_current_runs') }} as runs on files.study = runs.study
left join {{ source('results', 'failures') }} as failures on files.study = failures.study
left join counts on runs.study = counts.study
