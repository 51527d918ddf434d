{# The rows for which a condition is false or unknown. #}
{% test every_row(model, satisfies) %}
select * from {{ model }}
where ({{ satisfies }}) is not true
{% endtest %}
