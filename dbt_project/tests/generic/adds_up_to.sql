{# Fails unless a column of counts sums to the number of rows in another model. #}
{% test adds_up_to(model, total, rows_of) %}
select coalesce(sum({{ total }}), 0) as counted
from {{ model }}
having counted != (select count(*) from {{ rows_of }})
{% endtest %}
