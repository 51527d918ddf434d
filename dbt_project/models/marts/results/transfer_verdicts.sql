with targets as (
    select distinct
        {{ labels() }},
        target
    from {{ ref('study_tests') }}
    where target is not null
),

headline as (
    select * from {{ ref('transfer_gain') }}
    where method = 'life_model' and protocol = 'by_condition' and target_fraction = 0.3
)

select
    targets.*,
    -- A difference under 5%, or one that does not show in most splits, is noise.
    case
        when headline.gain is null then 'could not be judged'
        when headline.gain > 0.05 and headline.share_won >= 0.6 then 'helped'
        when headline.gain < -0.05 and headline.share_won <= 0.4 then 'hurt'
        else 'made no clear difference'
    end as verdict,
    'Transfer ' || verdict || coalesce(
        printf(
            ': from 30%% of the conditions the life model is typically off by a factor of %.2f '
            || 'with the source and %.2f without, and better with it in %.0f%% of %d splits.',
            pow(10, headline.rmse_transfer),
            pow(10, headline.rmse_baseline),
            100 * headline.share_won,
            headline.evaluations
        ),
        ': the target has too few conditions to split.'
    ) as message,
    headline.rmse_transfer,
    headline.rmse_baseline,
    headline.share_won
from targets
left join headline on targets.study = headline.study and targets.target = headline.target
order by targets.study, targets.target
