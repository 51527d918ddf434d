-- What training produces. The marts over these tables document every column.
create schema results;

-- A result key stands for the tests, settings and code that made a study's results.
create table results.runs (
    result_key varchar primary key,
    study varchar not null,
    inputs_key varchar not null,
    effort varchar not null,
    definition varchar not null,
    paper varchar,
    features varchar[] not null,
    simulated boolean not null,
    run_state varchar not null,
    started_at timestamp not null,
    planned_at timestamp not null,
    finished_at timestamp
);

create table results.study_files (
    study varchar not null,
    description varchar,
    file_key varchar not null,
    inputs_key varchar,
    problem varchar
);

create table results.failures (
    study varchar primary key,
    problem varchar not null
);

create table results.finished_work (
    result_key varchar not null,
    stage varchar not null,
    task varchar
);

create table results.notes (
    result_key varchar not null,
    stage varchar not null,
    message varchar not null
);

-- A study keeps its own copy of its tests, so its results stay whole when the tests change.
create table results.study_tests (
    result_key varchar not null,
    stage varchar not null,
    test_id bigint not null,
    condition_id bigint not null,
    target varchar,
    material varchar not null,
    campaign varchar not null,
    control varchar not null,
    strain_amplitude double,
    stress_amplitude_mpa double,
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
    cycles double not null,
    runout boolean not null,
    log_life double not null,
    cycles_mean double,
    log_life_mean double
);

create table results.study_features (
    result_key varchar not null,
    stage varchar not null,
    test_id bigint not null,
    feature varchar not null,
    feature_value double not null
);

create table results.source_splits (
    result_key varchar not null,
    stage varchar not null,
    source_split integer not null,
    protocol varchar not null,
    seed integer not null,
    test_id bigint not null,
    subset varchar not null
);

create table results.target_splits (
    result_key varchar not null,
    stage varchar not null,
    target varchar not null,
    protocol varchar not null,
    target_fraction double not null,
    seed integer not null,
    test_id bigint not null,
    subset varchar not null
);

create table results.trials (
    result_key varchar not null,
    stage varchar not null,
    target varchar,
    method varchar not null,
    feature_set varchar not null,
    role varchar not null,
    source_split integer not null,
    trial integer not null,
    settings varchar not null,
    cv_r2 double,
    chosen boolean not null
);

create table results.models (
    result_key varchar not null,
    stage varchar not null,
    target varchar,
    method varchar not null,
    feature_set varchar not null,
    role varchar not null,
    source_split integer not null,
    target_fraction double,
    features varchar[] not null,
    settings varchar not null,
    bounds varchar not null,
    cv_r2 double,
    file varchar
);

create table results.predictions (
    result_key varchar not null,
    stage varchar not null,
    target varchar,
    method varchar not null,
    feature_set varchar not null,
    protocol varchar not null,
    role varchar not null,
    target_fraction double,
    seed integer not null,
    source_split integer,
    subset varchar not null,
    test_id bigint not null,
    condition_id bigint not null,
    cycles double not null,
    runout boolean not null,
    averaged boolean not null default false,
    cycles_predicted double not null,
    cycles_lower double,
    cycles_upper double
);

create table results.metrics (
    result_key varchar not null,
    stage varchar not null,
    target varchar,
    method varchar not null,
    feature_set varchar not null,
    protocol varchar not null,
    role varchar not null,
    target_fraction double,
    seed integer not null,
    source_split integer,
    subset varchar not null,
    scale varchar not null,
    r2 double,
    rmse double not null,
    mae double not null,
    pcc double,
    points integer not null,
    runouts_left_out integer not null,
    non_positive integer not null
);

create table results.feature_rankings (
    result_key varchar not null,
    stage varchar not null,
    target varchar,
    source_split integer not null,
    method varchar not null,
    feature varchar not null,
    rank integer not null,
    mean_abs_shap double not null,
    selected boolean not null
);

create table results.feature_subsets (
    result_key varchar not null,
    stage varchar not null,
    target varchar,
    source_split integer not null,
    features varchar[] not null,
    r2 double not null,
    rmse double not null,
    chosen boolean not null
);

create table results.shap_values (
    result_key varchar not null,
    stage varchar not null,
    target varchar,
    method varchar not null,
    feature_set varchar not null,
    role varchar not null,
    scale varchar not null,
    test_id bigint not null,
    feature varchar not null,
    feature_value double not null,
    shap_value double not null,
    base_value double not null,
    model_output double not null
);

create table results.life_surfaces (
    result_key varchar not null,
    stage varchar not null,
    target varchar not null,
    method varchar not null,
    strain_amplitude double not null,
    slenderness double not null,
    cycles double not null,
    extrapolated boolean not null
);
