with counts as (
    select
        load_id,
        count(*) as tests_added,
        count(*) filter (where test_state = 'current') as tests_current,
        count(*) filter (where test_state = 'excluded') as tests_excluded,
        count(*) filter (where test_state = 'replaced') as tests_replaced,
        count(*) filter (where test_state = 'withdrawn') as tests_withdrawn,
        bool_or(simulated) as simulated
    from {{ ref('int_records') }}
    group by load_id
)

select
    loads.load_id,
    loads.file_name,
    loads.dataset,
    loads.credit,
    loads.licence,
    loads.loaded_at,
    loads.sha256,
    loads.understood_as,
    loads.remarks,
    if(
        len(loads.campaigns) = 1, loads.campaigns[1], len(loads.campaigns) || ' campaigns'
    ) as campaign,
    case
        when counts.tests_withdrawn > 0 then 'withdrawn'
        when counts.tests_replaced = counts.tests_added then 'replaced'
        else 'current'
    end as state,  -- noqa: RF04
    coalesce(counts.tests_added, 0) as tests_added,
    coalesce(counts.tests_current, 0) as tests_current,
    coalesce(counts.tests_excluded, 0) as tests_excluded,
    coalesce(counts.tests_replaced, 0) as tests_replaced,
    coalesce(counts.simulated, false) as simulated
from {{ ref('stg_loads') }} as loads
left join counts on loads.load_id = counts.load_id
order by loads.load_id
