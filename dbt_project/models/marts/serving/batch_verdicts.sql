-- A verdict is about its tests together, so it lapses when any of them is removed.
with judged as (
    select
        verdicts.*,
        unnest(verdicts.test_ids) as test_id
    from {{ source('serving', 'verdicts') }} as verdicts
)

select
    judged.load_id,
    loads.file_name,
    judged.material,
    judged.control,
    judged.verdict,
    judged.surprising,
    judged.life_ratio,
    judged.life_ratio_lower,
    judged.life_ratio_upper,
    judged.message,
    list_sort(list(judged.test_id)) as test_ids,
    judged.model_version,
    judged.recorded_at,
    bool_or(tests.simulated) as simulated
from judged
inner join {{ ref('stg_loads') }} as loads on judged.load_id = loads.load_id
left join {{ ref('tests') }} as tests on judged.test_id = tests.test_id
group by all
having count(tests.test_id) = count(*)
order by judged.load_id, judged.material, judged.control
