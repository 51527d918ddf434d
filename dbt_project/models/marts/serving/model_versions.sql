select
    model_version,
    model_state,
    tests,
    runouts,
    materials,
    not_finite,
    not_monotone,
    fitted_at,
    inputs_key,
    code_key,
    file,
    simulated_file,
    previous_version,
    tests_file,
    tests_updated
from {{ source('serving', 'versions') }}
order by model_version
