-- A life curve bends one way. Tight replicate groups that zigzag suggest two series in one.
with levels as (
    select
        curve_id,
        log_life_mean,
        log_life_sd,
        log10(coalesce(strain_amplitude, stress_amplitude_mpa)) as log_load
    from {{ ref('conditions') }}
    where trainable and log_life_sd is not null
),

departures as (
    select
        curve_id,
        log_life_sd,
        log_life_mean - lag(log_life_mean) over by_load
        - (lead(log_life_mean) over by_load - lag(log_life_mean) over by_load)
        * (log_load - lag(log_load) over by_load)
        / (lead(log_load) over by_load - lag(log_load) over by_load) as departure
    from levels
    window by_load as (partition by curve_id order by log_load)
)

select curve_id
from departures
group by curve_id
having
    least(max(departure), -min(departure))
    > greatest(log10(1.5), 4 * sqrt(avg(pow(log_life_sd, 2))))
