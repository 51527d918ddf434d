{{ config(materialized='table') }}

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

repeats as (
    select distinct
        unnest([later.test_id, earlier.test_id]) as test_id,
        'probable_repeat' as check_name,
        'The same loads and lives came in different files, in the campaigns '
        || least(later.campaign, earlier.campaign) || ', '
        || greatest(later.campaign, earlier.campaign) || '.' as message
    from {{ source('raw', 'repeats') }} as pairs
    inner join tests as later on pairs.test_id = later.test_id
    inner join tests as earlier on pairs.earlier_test_id = earlier.test_id
),

reread as (
    select
        tests.test_id,
        'read_differently' as check_name,
        printf(
            'Load %d, %s, is kept as an earlier release read it. Today %s '
            || 'Check it with load --dry-run, and correct it with --replace.',
            loads.load_id, loads.file_name, rereadings.message
        ) as message
    from {{ source('raw', 'rereadings') }} as rereadings
    inner join {{ ref('stg_loads') }} as loads on rereadings.load_id = loads.load_id
    inner join tests on loads.load_id = tests.load_id
    where rereadings.test_ids is null or list_contains(rereadings.test_ids, tests.test_id)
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
    union all
    select * from reread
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
