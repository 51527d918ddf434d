with targets as (
    select distinct
        {{ labels() }},
        target
    from {{ ref('study_tests') }}
    where target is not null
),

headline as (
    select gains.* from {{ ref('transfer_gain') }} as gains
    inner join {{ ref('int_headlines') }} using (study, protocol, target_fraction)
    where gains.method = 'life_model'
),

-- The sentence gives the leaderboard's own figures.
factors as (
    select
        study,
        target,
        max(error_factor) filter (where role = 'transfer') as with_source,
        max(error_factor) filter (where role = 'baseline') as without_source
    from {{ ref('leaderboard') }}
    where method = 'life_model'
    group by study, target
),

judged as (
    select
        targets.*,
        headline.target_fraction,
        headline.evaluations,
        headline.rmse_transfer,
        headline.rmse_baseline,
        headline.share_won,
        factors.with_source,
        factors.without_source,
        1 - log10(factors.with_source) / nullif(log10(factors.without_source), 0) as median_gain
    from targets
    left join headline on targets.study = headline.study and targets.target = headline.target
    left join factors on targets.study = factors.study and targets.target = factors.target
)

select
    {{ labels() }},
    target,
    -- A difference under 5%, or one that does not show in most splits, is noise.
    case
        when median_gain is null then 'could not be judged'
        when median_gain > 0.05 and share_won >= 0.6 then 'helped'
        when median_gain < -0.05 and share_won <= 0.4 then 'hurt'
        else 'made no clear difference'
    end as verdict,
    'Transfer ' || verdict || coalesce(
        printf(
            ': from %.0f%% of the conditions, the life model''s median error is a factor of %.2f '
            || 'with the source and %.2f without, and is smaller with it in %.0f%% of %d splits.',
            100 * target_fraction,
            with_source,
            without_source,
            100 * share_won,
            evaluations
        ),
        ': the target has too few conditions to split.'
    ) as message,
    rmse_transfer,
    rmse_baseline,
    share_won
from judged
order by study, target
