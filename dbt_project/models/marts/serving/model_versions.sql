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
    simulated_file
from {{ source('serving', 'versions') }}
order by model_version
