-- Each fracture is judged by the power law through the others of its curve, which it cannot pull.
with fractures as (
    select
        test_id,
        curve_id,
        log_life,
        log10(if(control = 'strain', strain_amplitude, stress_amplitude_mpa)) as log_load
    from {{ ref('tests') }}
    where trainable and not runout
),

fits as (
    select
        curve_id,
        count(*) as points,
        avg(log_load) as mean_load,
        avg(log_life) as mean_life,
        regr_syy(log_life, log_load) as syy,
        -- Loads within a few percent of each other give no slope.
        if(stddev_pop(log_load) > 0.005, regr_slope(log_life, log_load), 0) as slope,
        if(stddev_pop(log_load) > 0.005, regr_sxx(log_life, log_load), null) as sxx
    from fractures
    group by curve_id
    having count(*) >= 5
),

residuals as (
    select
        fractures.test_id,
        fits.points,
        fits.syy - coalesce(pow(fits.slope, 2) * fits.sxx, 0) as squared_error,
        fractures.log_life - fits.mean_life
        - fits.slope * (fractures.log_load - fits.mean_load) as residual,
        1 - 1 / fits.points
        - coalesce(pow(fractures.log_load - fits.mean_load, 2) / fits.sxx, 0) as freedom
    from fractures
    inner join fits on fractures.curve_id = fits.curve_id
)

select
    test_id,
    pow(10, residual / freedom) as life_ratio
from residuals
where
    freedom > 0.2
    and abs(residual / freedom) > log10(4)
    -- The externally studentised residual is beyond 4.
    and pow(residual, 2) / freedom
    > 16 * (squared_error - pow(residual, 2) / freedom) / (points - 3)
