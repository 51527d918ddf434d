-- The life model reads every condition and descriptor of a study's tests.
alter table results.study_tests add column material_class varchar;
alter table results.study_tests add column stress_concentration double;
alter table results.study_tests add column surface varchar;
alter table results.study_tests add column joint varchar;
alter table results.study_tests add column treatment varchar;
alter table results.study_tests add column thickness_mm double;
alter table results.study_tests add column modulus_gpa double;
alter table results.study_tests add column strain_rate_per_s double;
alter table results.study_tests add column descriptors varchar;

-- The splits that the leaderboard is made from. Format 1 had them at 30% by condition.
alter table results.target_splits add column headline boolean;
update results.target_splits set headline = (protocol = 'by_condition' and target_fraction = 0.3);

-- Only the life model judges what is extrapolated.
alter table results.life_surfaces alter column extrapolated drop not null;
