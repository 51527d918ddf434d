{# The first columns of every mart of a study's results. #}
{% macro labels() -%}
    study, effort, stale, simulated
{%- endmacro %}
