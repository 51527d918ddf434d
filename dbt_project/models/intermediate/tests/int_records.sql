select
    records.*,  -- noqa: AM04
    case records.control
        when 'strain' then records.strain_amplitude
        else records.stress_amplitude_mpa
    end as amplitude,
    -- Beyond any fatigue test on a structural material: a slip of a unit or of a digit.
    case
        when records.control = 'stress' and records.stress_amplitude_mpa not between 1 and 3000
            then 'The stress amplitude is outside 1 to 3,000 MPa.'
        when records.control = 'strain' and records.strain_amplitude not between 0.00005 and 0.2
            then 'The strain amplitude is outside 0.005 to 20%.'
        when records.cycles not between 0.25 and 1e11
            then 'The life is outside a quarter of a cycle to 1e11 cycles.'
    end as absurdity
from {{ ref('stg_records') }} as records
