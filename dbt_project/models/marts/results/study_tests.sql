select
    {{ labels() }},
    target,
    test_id,
    condition_id,
    material,
    campaign,
    cycles,
    runout,
    control,
    strain_amplitude,
    stress_amplitude_mpa,
    slenderness
from {{ of_current_runs(source('results', 'study_tests')) }}
