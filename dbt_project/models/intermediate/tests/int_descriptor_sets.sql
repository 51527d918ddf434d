{{ config(materialized='table') }}

with descriptor_sets as (
    select
        campaign,
        descriptors,
        min(test_id) as set_id,
        count(*) as specimens
    from {{ ref('int_records') }}
    where test_state = 'current' and descriptors is not null
    group by campaign, descriptors
),

entries as (
    select
        set_id,
        campaign,
        specimens,
        unnest(map_entries(json_transform(descriptors, '"map(varchar, json)"'))) as pair
    from descriptor_sets
),

cells as (
    select
        set_id,
        campaign,
        specimens,
        cast(struct_extract(pair, 'value') as varchar) as cell,
        struct_extract(pair, 'key') as descriptor,
        -- JSON text keeps its quotes here, so only JSON numbers convert.
        try_cast(cast(struct_extract(pair, 'value') as varchar) as double) as quantity
    from entries
),

-- A code or running number that differs on every specimen names it and describes nothing.
serials as (
    select
        campaign,
        descriptor
    from cells
    group by campaign, descriptor
    having
        sum(specimens) >= 6
        and count(distinct cell) = sum(specimens)
        and (
            bool_and(quantity is null and regexp_matches(cell, '[0-9]'))
            or (
                bool_and(quantity = round(quantity))
                and max(quantity) - min(quantity) < 1.2 * count(quantity)
            )
        )
),

described as (
    select
        cells.set_id,
        sum(hash(cells.descriptor || '=' || {{ unspelt('cells.cell') }})) as description_key,
        list(cells.descriptor) filter (where cells.quantity is not null) as features,
        list(cells.quantity) filter (where cells.quantity is not null) as quantities
    from cells
    left join serials
        on cells.campaign = serials.campaign and cells.descriptor = serials.descriptor
    where serials.descriptor is null
    group by cells.set_id
)

select
    descriptor_sets.campaign,
    descriptor_sets.descriptors,
    described.description_key,
    described.features,
    described.quantities
from descriptor_sets
inner join described on descriptor_sets.set_id = described.set_id
