with chosen as (
    select * from {{ ref('feature_subsets') }}
    where chosen and source_split = 0
)

select
    targets.study,
    targets.effort,
    targets.stale,
    targets.simulated,
    targets.target,
    sources.features as source_features,
    targets.features as target_features,
    list_sort(list_intersect(sources.features, targets.features)) as shared_features,
    len(shared_features) / len(list_distinct(sources.features || targets.features)) as jaccard
from chosen as targets
inner join chosen as sources on targets.study = sources.study and sources.target is null
where targets.target is not null
order by targets.study, targets.target
