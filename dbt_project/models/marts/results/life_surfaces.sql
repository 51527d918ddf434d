select
    {{ labels() }},
    target,
    method,
    strain_amplitude,
    slenderness,
    cycles,
    extrapolated
from {{ of_current_runs(source('results', 'life_surfaces')) }}
