select
    {{ labels() }},
    target,
    method,
    role,
    scale,
    test_id,
    max(feature_value) filter (where feature = 'slenderness') as slenderness,
    max(feature_value) filter (where feature = 'strain_amplitude') as strain_amplitude,
    max(shap_value) filter (where feature = 'slenderness') as shap_value
from {{ ref('shap_values') }}
where feature in ('slenderness', 'strain_amplitude')
group by all
having count(*) = 2
