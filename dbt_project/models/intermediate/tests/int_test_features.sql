with conditions as (
    select
        test_id,
        unnest([
            'strain_amplitude', 'stress_amplitude_mpa', 'temperature_c', 'load_ratio',
            'frequency_hz', 'slenderness', 'diameter_mm', 'yield_strength_mpa',
            'tensile_strength_mpa', 'elongation_pct', 'strain_ratio', 'hold_time_s', 'yield_ratio'
        ]) as feature,
        unnest([
            if(control = 'strain', strain_amplitude, null),
            if(control = 'stress', stress_amplitude_mpa, null),
            temperature_c, load_ratio,
            frequency_hz, slenderness, diameter_mm, yield_strength_mpa,
            tensile_strength_mpa, elongation_pct, strain_ratio, hold_time_s, yield_ratio
        ]) as quantity
    from {{ ref('tests') }}
    where trainable
),

descriptors as (
    select
        tests.test_id,
        unnest(descriptor_sets.features) as feature,
        unnest(descriptor_sets.quantities) as quantity
    from {{ ref('tests') }} as tests
    inner join {{ ref('int_descriptor_sets') }} as descriptor_sets
        on
            tests.campaign = descriptor_sets.campaign
            and tests.descriptors = descriptor_sets.descriptors
    where tests.trainable
),

features as (
    select * from conditions
    union all
    select * from descriptors
)

select
    test_id,
    feature,
    quantity as value  -- noqa: RF04
from features
where quantity is not null
