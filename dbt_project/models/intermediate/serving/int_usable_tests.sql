-- A material that has measured tests is never served from simulated ones.
with measured as (
    select tests.material from {{ ref('tests') }} as tests
    where tests.trainable and not tests.simulated
)

select * exclude (notes)
from {{ ref('tests') }}
where trainable and (not simulated or material not in (select measured.material from measured))
