select
    forecasts.test_id,
    tests.material,
    tests.campaign,
    tests.simulated,
    forecasts.model_version,
    forecasts.recorded_at,
    tests.cycles,
    tests.runout,
    forecasts.cycles_median,
    forecasts.cycles_lower,
    forecasts.cycles_upper,
    forecasts.extrapolated,
    -- A run-out shows a prediction wrong only by outlasting it.
    least(log10(forecasts.cycles_median / tests.cycles), if(tests.runout, 0, null)) as error_log10,
    tests.cycles <= forecasts.cycles_upper
    and (tests.runout or tests.cycles >= forecasts.cycles_lower) as within_interval
from {{ source('serving', 'forecasts') }} as forecasts
inner join {{ ref('tests') }} as tests on forecasts.test_id = tests.test_id
order by forecasts.test_id
