-- Xue et al. 2024, Table 3 (doi 10.3390/buildings14082275), on cycles.
with xue (method, model_role, target_fraction, subset, r2, rmse, mae) as (
    values
    ('ann_1', 'source', null, 'train', 0.959, 21.130, 6.784),
    ('ann_1', 'source', null, 'test', 0.911, 32.231, 11.700),
    ('ann_1', 'transfer', 0.3, 'train', 1.000, 5.121, 2.290),
    ('ann_1', 'transfer', 0.3, 'test', 0.861, 38.321, 19.820),
    ('ann_1', 'baseline', 0.3, 'train', 0.919, 253.032, 163.764),
    ('ann_1', 'baseline', 0.3, 'test', -0.976, 144.467, 99.245),
    ('ann_2', 'source', null, 'train', 0.979, 15.101, 5.060),
    ('ann_2', 'source', null, 'test', 0.906, 33.023, 13.882),
    ('ann_2', 'transfer', 0.3, 'train', 1.000, 0.278, 0.125),
    ('ann_2', 'transfer', 0.3, 'test', 0.392, 80.143, 39.832),
    ('ann_2', 'baseline', 0.3, 'train', 0.831, 365.041, 214.744),
    ('ann_2', 'baseline', 0.3, 'test', -0.113, 108.389, 74.993)
),

-- Wang et al. 2026, Figures 3, 5 and 6 (doi 10.20517/jmi.2026.06), GBDT on log life.
wang (feature_set, model_role, target_fraction, r2, rmse, mae) as (
    values
    ('all', 'source', null, 0.895, 0.313, 0.230),
    ('selected', 'source', null, 0.893, 0.317, 0.234),
    (null, 'transfer', 0.3, 0.651, null, null),
    (null, 'baseline', 0.3, 0.368, null, null),
    (null, 'transfer', 0.6, 0.912, null, null),
    (null, 'baseline', 0.6, 0.825, null, null)
)

select
    'xue2024' as paper,
    'cycles' as scale,
    *
from xue
union all by name
select
    'wang2026' as paper,
    'log10' as scale,
    'gbdt' as method,
    'test' as subset,
    *
from wang
