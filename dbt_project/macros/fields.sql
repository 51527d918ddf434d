{# The conditions and properties of warehouse/vocabulary.py. A test holds these lists to it. #}
{% macro numeric_condition_fields() -%}
    {{ return([
        'temperature_c', 'load_ratio', 'frequency_hz', 'slenderness', 'diameter_mm',
        'yield_strength_mpa', 'tensile_strength_mpa', 'elongation_pct', 'strain_ratio',
        'hold_time_s', 'stress_concentration', 'thickness_mm', 'modulus_gpa', 'strain_rate_per_s',
    ]) }}
{%- endmacro %}

{% macro text_condition_fields() -%}
    {{ return(['loading', 'environment', 'material_class', 'surface', 'joint', 'treatment']) }}
{%- endmacro %}

{% macro condition_fields() -%}
    {{ return(numeric_condition_fields() + text_condition_fields()) }}
{%- endmacro %}

{# A text without its letter case, and without the spaces or hyphens that follow its words. #}
{% macro unspelt(text) -%}
    regexp_replace(lower({{ text }}), '([a-z])[ -]+\b', '\1', 'g')
{%- endmacro %}
