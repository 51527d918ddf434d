select
    {{ labels() }},
    target,
    method,
    strain_amplitude,
    slenderness,
    cycles,
    bool_or(if(method = 'life_model', extrapolated, null)) over (
        partition by study, target, strain_amplitude, slenderness
    ) as extrapolated
from {{ of_current_runs(source('results', 'life_surfaces')) }}
