create schema raw;

-- How far the derived tables have been built. The only raw table that is not append-only.
create table raw.state (
    name varchar primary key,
    value varchar
);

create table raw.files (
    sha256 varchar not null,
    content blob not null
);

create table raw.loads (
    load_id integer not null,
    file_name varchar not null,
    sha256 varchar not null,
    campaigns varchar[] not null,
    understood_as varchar not null,
    dataset varchar,
    credit varchar,
    licence varchar,
    loaded_at timestamp not null
);

create table raw.records (
    test_id bigint not null,
    load_id integer not null,
    sheet varchar,
    file_row integer not null,
    cells varchar not null,
    specimen varchar,
    material varchar not null,
    campaign varchar not null,
    control varchar not null,
    strain_amplitude double,
    stress_amplitude_mpa double,
    cycles double not null,
    runout boolean not null,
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
    descriptors varchar,
    notes varchar,
    simulated boolean not null
);

-- A test's state is that of its latest correction: current, excluded, withdrawn or replaced.
create table raw.corrections (
    correction_id bigint not null,
    test_id bigint not null,
    new_state varchar not null,
    reason varchar not null,
    corrected_at timestamp not null
);
