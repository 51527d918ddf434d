select
    records.* exclude (
        sheet, file_row, cells_as_typed, test_state, amplitude, absurdity  -- noqa: RF02
    ),
    replicates.condition_id,
    replicates.curve_id,
    loads.dataset,
    log10(records.cycles) as log_life,
    records.absurdity is null as trainable
from {{ ref('int_records') }} as records
inner join {{ ref('int_replicates') }} as replicates on records.test_id = replicates.test_id
inner join {{ ref('stg_loads') }} as loads on records.load_id = loads.load_id
order by records.test_id
