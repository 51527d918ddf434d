alter table raw.records add column material_class varchar;
alter table raw.records add column stress_concentration double;
alter table raw.records add column surface varchar;
alter table raw.records add column joint varchar;
alter table raw.records add column treatment varchar;
alter table raw.records add column thickness_mm double;
alter table raw.records add column modulus_gpa double;
alter table raw.records add column strain_rate_per_s double;
alter table raw.records add column stable_stress_amplitude_mpa double;
alter table raw.records add column plastic_strain_amplitude double;
alter table raw.records add column yield_ratio double;

-- What was said of the file as it was read.
alter table raw.loads add column remarks varchar[];

-- The load that replaced the test, whose withdrawal brings it back.
alter table raw.corrections add column replaced_by integer;
-- The earlier exclusion of the same specimen that this one carries on.
alter table raw.corrections add column inherited_from bigint;
update raw.corrections
set replaced_by = try_cast(regexp_extract(reason, '^Replaced by load (\d+)', 1) as integer)
where new_state = 'replaced';

-- A fracture that has the load and life of one in another campaign.
create table raw.repeats (
    test_id bigint not null,
    earlier_test_id bigint not null
);

-- A load whose file this format's reader would refuse, or read differently.
create table raw.rereadings (
    load_id integer not null,
    message varchar not null,
    -- The tests concerned, or null for all of them.
    test_ids bigint[]
);

-- A test's state is that of its latest correction: current, excluded, withdrawn or replaced.
create view raw.test_states as
select
    records.test_id,
    coalesce(latest.new_state, 'current') as test_state,
    latest.reason,
    latest.corrected_at,
    latest.replaced_by
from raw.records as records
left join (
    select distinct on (corrections.test_id) corrections.*
    from raw.corrections as corrections
    order by corrections.test_id asc, corrections.correction_id desc
) as latest on records.test_id = latest.test_id;
