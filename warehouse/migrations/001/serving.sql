-- The versions of the life model that serves predictions.
create schema serving;

create table serving.versions (
    model_version integer primary key,
    inputs_key varchar not null,
    code_key varchar not null,
    model_state varchar not null,
    tests integer not null,
    runouts integer not null,
    materials integer not null,
    file varchar,
    simulated_file varchar,
    not_finite varchar[] not null,
    not_monotone varchar[] not null,
    fitted_at timestamp not null
);

create table serving.learned_tests (
    model_version integer not null,
    test_id bigint not null,
    material varchar not null
);

create table serving.curves (
    model_version integer not null,
    curve_id bigint not null,
    material varchar not null,
    campaign varchar not null,
    control varchar not null,
    temperature_c double,
    load_ratio double,
    frequency_hz double,
    slenderness double,
    diameter_mm double,
    yield_strength_mpa double,
    tensile_strength_mpa double,
    elongation_pct double,
    loading varchar,
    strain_ratio double,
    hold_time_s double,
    environment varchar,
    strain_amplitude double,
    stress_amplitude_mpa double,
    cycles_median double,
    cycles_lower double,
    cycles_upper double,
    cycles_design double,
    extrapolated boolean not null,
    simulated boolean not null
);

-- Made before a test is learned from. Unlike the rest, these cannot be made again.
create table serving.forecasts (
    model_version integer not null,
    test_id bigint not null,
    cycles_median double not null,
    cycles_lower double not null,
    cycles_upper double not null,
    extrapolated boolean not null,
    recorded_at timestamp not null
);
