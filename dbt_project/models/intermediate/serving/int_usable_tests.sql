-- A material that has measured tests is never served from simulated ones.
with measured as (
    select distinct material from {{ ref('tests') }}
    where trainable and not simulated
)

select tests.* exclude (descriptors, notes)
from {{ ref('tests') }} as tests
left join measured on tests.material = measured.material
where tests.trainable and (not tests.simulated or measured.material is null)
