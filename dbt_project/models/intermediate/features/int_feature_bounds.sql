with training_rows as (
    select
        splits.result_key,
        splits.source_split,
        splits.test_id,
        tests.cycles,
        tests.log_life
    from {{ source('results', 'source_splits') }} as splits
    inner join {{ source('results', 'study_tests') }} as tests
        on splits.result_key = tests.result_key and splits.test_id = tests.test_id
    where splits.subset = 'train' and not tests.runout
),

features as (
    select distinct
        result_key,
        feature
    from {{ source('results', 'study_features') }}
),

quantities as (
    select
        training_rows.result_key,
        training_rows.source_split,
        features.feature,
        known.feature_value
    from training_rows
    inner join features on training_rows.result_key = features.result_key
    left join {{ source('results', 'study_features') }} as known
        on
            training_rows.result_key = known.result_key
            and training_rows.test_id = known.test_id
            and features.feature = known.feature
    union all
    select
        result_key,
        source_split,
        unnest(['cycles', 'log_life']) as feature,
        unnest([cycles, log_life]) as feature_value
    from training_rows
),

extremes as (
    select
        result_key,
        source_split,
        feature,
        coalesce(min(feature_value), 0) as minimum,
        coalesce(max(feature_value), 0) as maximum,
        coalesce(median(feature_value), 0) as median
    from quantities
    group by result_key, source_split, feature
)

select
    *,
    -- A constant column has no range, yet a target may differ in it. Its own size is the scale,
    -- and a temperature's size is measured from absolute zero.
    case
        when maximum > minimum then maximum - minimum
        when feature = 'temperature_c' then minimum + 273.15
        else coalesce(nullif(abs(minimum), 0), 1)
    end as span
from extremes
