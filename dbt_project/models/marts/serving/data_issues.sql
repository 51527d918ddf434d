-- A batch is judged only when the model is about to learn it, after the tests are cleaned.
with judged as (
    select
        load_id,
        file_name,
        message,
        unnest(test_ids) as test_id
    from {{ ref('batch_verdicts') }}
    where surprising
)

select * from {{ ref('int_data_issues') }}
union all
select
    tests.material,
    tests.campaign,
    'surprising_batch' as check_name,
    printf('Load %d, %s. %s', judged.load_id, judged.file_name, judged.message) as message,
    list_sort(list(tests.test_id)) as test_ids,
    bool_or(tests.simulated) as simulated
from judged
inner join {{ ref('tests') }} as tests on judged.test_id = tests.test_id
group by all
order by check_name, test_ids
