{#
    For an incremental model with a row per current test, which only the tests of its own campaign
    decide. The hook deletes each campaign that has gained or lost a test, and the model then
    selects the campaigns that it lacks.
#}
{% macro forget_changed_campaigns(tests, is_current='true') -%}
    {% if is_incremental() %}
        delete from {{ this }} where campaign in (
            select coalesce(records.campaign, built.campaign)
            from (select test_id, campaign from {{ tests }} where {{ is_current }}) as records
            full outer join {{ this }} as built on records.test_id = built.test_id
            where records.test_id is null or built.test_id is null
        )
    {% endif %}
{%- endmacro %}

{% macro is_unbuilt(campaign) -%}
    {% if is_incremental() -%}
        {{ campaign }} not in (select distinct built.campaign from {{ this }} as built)
    {%- else -%}
        true
    {%- endif %}
{%- endmacro %}
