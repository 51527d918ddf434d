{# The keys that appear more than once. #}
{% test one_row_per(model, grain) %}
select {{ grain }} from {{ model }}
group by {{ grain }}
having count(*) > 1
{% endtest %}
