{# Schemas are named as written, without dbt's prefix. Only main is published. #}
{% macro generate_schema_name(custom_schema_name, node) -%}
    {{ custom_schema_name or target.schema }}
{%- endmacro %}
