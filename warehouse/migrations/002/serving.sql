-- The versions of the libraries that made a run, as JSON.
alter table results.runs add column libraries varchar;

-- A version's tests are those of `previous_version`, changed as `tests_file` says.
alter table serving.versions add column previous_version integer;
alter table serving.versions add column tests_file varchar;
-- How many of its tests were learned by updating, since the last fit on them all.
alter table serving.versions add column tests_updated integer default 0;

-- A curve's conditions are those of the test whose id it has.
create or replace table serving.curves as
select
    model_version,
    curve_id,
    material,
    strain_amplitude,
    stress_amplitude_mpa,
    cycles_median,
    cycles_lower,
    cycles_upper,
    cycles_design,
    extrapolated,
    null::boolean as static_failure,
    simulated
from serving.curves;

-- Made before a batch is learned from, so like the forecasts they cannot be made again.
create table serving.verdicts (
    model_version integer not null,
    load_id integer not null,
    material varchar not null,
    control varchar not null,
    test_ids bigint[] not null,
    verdict varchar not null,
    surprising boolean not null,
    life_ratio double not null,
    life_ratio_lower double not null,
    life_ratio_upper double not null,
    message varchar not null,
    recorded_at timestamp not null
);
