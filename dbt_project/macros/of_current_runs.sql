{# A relation's rows from each study's last whole run, under the labels that every result carries. #}
{% macro of_current_runs(relation) -%}
    (
        select runs.study, runs.effort, runs.stale, runs.simulated, result_rows.*
        from {{ relation }} as result_rows
        inner join {{ ref('int_current_runs') }} as runs
            on result_rows.result_key = runs.result_key
    )
{%- endmacro %}
