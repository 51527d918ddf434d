with tests as (
    select * from {{ ref('tests') }}
),

absurd as (
    select
        test_id,
        'absurd_value' as check_name,
        absurdity || ' Kept, but not trained on.' as message
    from {{ ref('int_records') }}
    where test_state = 'current' and absurdity is not null
),

strengths as (
    select
        test_id,
        'yield_above_tensile' as check_name,
        printf(
            'The yield strength (%g MPa) is above the tensile strength (%g MPa).',
            yield_strength_mpa, tensile_strength_mpa
        ) as message
    from tests
    where yield_strength_mpa > tensile_strength_mpa
),

overloads as (
    select
        test_id,
        'load_above_strength' as check_name,
        'The stress amplitude is over 1.5 times the tensile strength. Check its unit.' as message
    from tests
    where trainable and control = 'stress' and stress_amplitude_mpa > 1.5 * tensile_strength_mpa
),

off_curve as (
    select
        test_id,
        'life_off_curve' as check_name,
        printf(
            'The life is %.1f times %s than the other tests of its curve suggest.',
            greatest(life_ratio, 1 / life_ratio), if(life_ratio > 1, 'longer', 'shorter')
        ) as message
    from {{ ref('int_lives_off_curve') }}
),

uneven as (
    select
        tests.test_id,
        'uneven_curve' as check_name,
        'Life zigzags with load by far more than the replicates scatter. '
        || 'The curve may mix two series of tests.' as message
    from tests
    inner join {{ ref('int_uneven_curves') }} as curves on tests.curve_id = curves.curve_id
),

lives as (
    select
        test_id,
        cycles,
        count(*) over (partition by campaign, cycles) as tied,
        count(*) over (partition by campaign) as fractures,
        max(cycles) over (partition by campaign, material) as longest
    from tests
    where not runout
),

-- Rigs are stopped at round numbers, which have one significant figure.
piles as (
    select
        test_id,
        'piled_lives' as check_name,
        printf(
            '%d fractures of the campaign are at exactly %.0f cycles. '
            || 'They may be unmarked run-outs.', tied, cycles
        ) as message
    from lives
    where
        cycles >= 10
        and (
            (tied >= 3 and cycles = longest and cycles >= 1000)
            or (
                cycles % pow(10, floor(log10(cycles))) = 0
                and ((tied >= 3 and cycles >= 1e6) or tied >= greatest(8, 0.15 * fractures))
            )
        )
),

twins as (
    select
        list(test_id) as test_ids,
        list_sort(list(distinct campaign)) as campaigns,
        count(distinct material) = 1 as one_material
    from tests
    where not runout
    group by control, strain_amplitude, stress_amplitude_mpa, temperature_c, slenderness, cycles
    having min(load_id) < max(load_id) and min(campaign) < max(campaign)
),

-- One equal life in another material is chance. Three between the same campaigns are not.
repeats as (
    select
        unnest(flatten(list(test_ids))) as test_id,
        'probable_repeat' as check_name,
        'The same loads and lives came in different files, in the campaigns '
        || array_to_string(campaigns[1:5], ', ') || '.' as message
    from twins
    group by campaigns
    having count(*) >= 3 or bool_or(one_material)
),

findings as (
    select * from absurd
    union all
    select * from strengths
    union all
    select * from overloads
    union all
    select * from off_curve
    union all
    select * from uneven
    union all
    select * from piles
    union all
    select * from repeats
)

select
    tests.material,
    tests.campaign,
    findings.check_name,
    findings.message,
    list_sort(list(tests.test_id)) as test_ids,
    bool_or(tests.simulated) as simulated
from findings
inner join tests on findings.test_id = tests.test_id
group by tests.material, tests.campaign, findings.check_name, findings.message
order by findings.check_name, min(tests.test_id)
