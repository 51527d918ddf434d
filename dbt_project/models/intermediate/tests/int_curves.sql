{{ config(materialized='table') }}

select
    records.test_id,
    records.amplitude,
    min(records.test_id) over (
        partition by
            records.campaign,
            records.material,
            records.control,
            records.temperature_c,
            records.load_ratio,
            records.frequency_hz,
            records.slenderness,
            records.diameter_mm,
            records.yield_strength_mpa,
            records.tensile_strength_mpa,
            records.elongation_pct,
            records.loading,
            records.strain_ratio,
            records.hold_time_s,
            records.environment,
            records.simulated,
            records.absurdity,
            descriptor_sets.description_key
    ) as curve_id
from {{ ref('int_records') }} as records
left join {{ ref('int_descriptor_sets') }} as descriptor_sets
    on
        records.campaign = descriptor_sets.campaign
        and records.descriptors = descriptor_sets.descriptors
where records.test_state = 'current'
