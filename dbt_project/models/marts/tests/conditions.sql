with replicate_groups as (
    select
        condition_id,
        median(strain_amplitude) filter (where control = 'strain') as strain_amplitude,
        median(stress_amplitude_mpa) filter (where control = 'stress') as stress_amplitude_mpa,
        count(*) as replicates,
        count(*) filter (where runout) as runouts,
        avg(cycles) filter (where not runout) as cycles_mean,
        avg(log_life) filter (where not runout) as log_life_mean,
        stddev_samp(log_life) filter (where not runout) as log_life_sd
    from {{ ref('tests') }}
    group by condition_id
)

select
    replicate_groups.condition_id,
    tests.curve_id,
    tests.dataset,
    tests.material,
    tests.campaign,
    tests.control,
    replicate_groups.strain_amplitude,
    replicate_groups.stress_amplitude_mpa,
    {% for field in condition_fields() -%}
        tests.{{ field }},
    {% endfor %}
    tests.yield_ratio,
    tests.descriptors,
    replicate_groups.replicates,
    replicate_groups.runouts,
    replicate_groups.cycles_mean,
    replicate_groups.log_life_mean,
    replicate_groups.log_life_sd,
    tests.simulated,
    tests.trainable
from replicate_groups
inner join {{ ref('tests') }} as tests on replicate_groups.condition_id = tests.test_id
order by replicate_groups.condition_id
