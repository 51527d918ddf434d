version: 2

models:
  - name: tests
    description: >
      One row per specimen that is not excluded, withdrawn or replaced.
    data_tests:
      - unique:
          name: tests_are_not_doubled
          arguments: {column_name: test_id}
      - every_row:
          name: tests_have_a_load_and_a_life
          arguments:
            satisfies: >
              isfinite(log_life) and isfinite(coalesce(yield_ratio, 1)) and case control
              when 'strain' then strain_amplitude when 'stress' then stress_amplitude_mpa end > 0
    columns:
      - &test_id
        name: test_id
        data_type: bigint
        description: The test's number, given in the order of loading and never reused.
      - &load_id
        name: load_id
        data_type: integer
        description: The load that brought the test.
      - &condition_id
        name: condition_id
        data_type: bigint
        description: The replicate group, named by its smallest test_id.
      - &curve_id
        name: curve_id
        data_type: bigint
        description: Shared by tests that agree in every condition but the load.
      - &dataset
        name: dataset
        data_type: varchar
        description: The public data set. Null for a lab's own files.
      - &specimen
        name: specimen
        data_type: varchar
        description: The lab's label. Replicates may share one.
      - &material
        name: material
        data_type: varchar
        description: What was tested.
      - &campaign
        name: campaign
        data_type: varchar
        description: One lab's test programme, or one paper.
      - &control
        name: control
        data_type: varchar
        description: The amplitude that the rig held, strain or stress. The other is an outcome.
      - &strain_amplitude
        name: strain_amplitude
        data_type: double
        description: Half the total strain range, as a fraction.
      - &stress_amplitude_mpa
        name: stress_amplitude_mpa
        data_type: double
        description: Half the stress range, in MPa.
      - &cycles
        name: cycles
        data_type: double
        description: Full cycles. A lower bound on life for a run-out.
      - &runout
        name: runout
        data_type: boolean
        description: True if the test stopped unbroken.
      - &temperature_c
        name: temperature_c
        data_type: double
        description: Test temperature, in °C.
      - &load_ratio
        name: load_ratio
        data_type: double
        description: Minimum over maximum stress, R. It is -inf from zero to compression.
      - &frequency_hz
        name: frequency_hz
        data_type: double
        description: Cycles per second.
      - &slenderness
        name: slenderness
        data_type: double
        description: Unsupported length over diameter, L/d.
      - &diameter_mm
        name: diameter_mm
        data_type: double
        description: Diameter, in mm.
      - &yield_strength_mpa
        name: yield_strength_mpa
        data_type: double
        description: Yield or 0.2% proof strength fy, in MPa.
      - &tensile_strength_mpa
        name: tensile_strength_mpa
        data_type: double
        description: Tensile strength fu, in MPa.
      - &elongation_pct
        name: elongation_pct
        data_type: double
        description: Elongation in the tensile test, in percent.
      - &loading
        name: loading
        data_type: varchar
        description: Axial, bending, rotating bending or torsion.
      - &strain_ratio
        name: strain_ratio
        data_type: double
        description: Minimum over maximum strain.
      - &hold_time_s
        name: hold_time_s
        data_type: double
        description: Dwell in each cycle, in seconds.
      - &environment
        name: environment
        data_type: varchar
        description: The medium around the specimen.
      - &material_class
        name: material_class
        data_type: varchar
        description: The kind of material, such as steel or titanium.
      - &stress_concentration
        name: stress_concentration
        data_type: double
        description: The elastic stress concentration factor Kt.
      - &surface
        name: surface
        data_type: varchar
        description: The surface's finish, in the lab's words.
      - &joint
        name: joint
        data_type: varchar
        description: The kind of welded joint, such as butt or cruciform.
      - &treatment
        name: treatment
        data_type: varchar
        description: Heat treatment, or treatment after welding, in the lab's words.
      - &thickness_mm
        name: thickness_mm
        data_type: double
        description: Thickness, in mm.
      - &modulus_gpa
        name: modulus_gpa
        data_type: double
        description: Young's modulus, in GPa.
      - &strain_rate_per_s
        name: strain_rate_per_s
        data_type: double
        description: Strain rate, as a fraction per second.
      - &stable_stress_amplitude_mpa
        name: stable_stress_amplitude_mpa
        data_type: double
        description: The stress amplitude of a strain-controlled test at half life, in MPa.
      - &plastic_strain_amplitude
        name: plastic_strain_amplitude
        data_type: double
        description: Half the plastic strain range at half life, as a fraction.
      - &yield_ratio
        name: yield_ratio
        data_type: double
        description: fy over fu.
      - name: log_life
        data_type: double
        description: Base-10 logarithm of cycles.
      - &descriptors
        name: descriptors
        data_type: varchar
        description: The file's other columns that describe material or test, as a JSON object.
      - name: notes
        data_type: varchar
        description: Dates, comments and outcomes, as a JSON object. Never features.
      - &simulated
        name: simulated
        data_type: boolean
        description: True for generated tests, which nobody measured.
      - &trainable
        name: trainable
        data_type: boolean
        description: False if a value is absurd. data_issues says which.

  - name: conditions
    description: >
      One row per replicate group, the tests of one campaign and material that agree in every
      condition, the load within about 1%.
    data_tests:
      - adds_up_to:
          name: conditions_hold_every_test
          arguments: {total: replicates, rows_of: "ref('tests')"}
    columns:
      - *condition_id
      - *curve_id
      - *dataset
      - *material
      - *campaign
      - *control
      - name: strain_amplitude
        data_type: double
        description: The replicates' median, as a fraction. Null under stress control.
      - name: stress_amplitude_mpa
        data_type: double
        description: The replicates' median, in MPa. Null under strain control.
      - *temperature_c
      - *load_ratio
      - *frequency_hz
      - *slenderness
      - *diameter_mm
      - *yield_strength_mpa
      - *tensile_strength_mpa
      - *elongation_pct
      - *loading
      - *strain_ratio
      - *hold_time_s
      - *environment
      - *material_class
      - *stress_concentration
      - *surface
      - *joint
      - *treatment
      - *thickness_mm
      - *modulus_gpa
      - *strain_rate_per_s
      - *yield_ratio
      - *descriptors
      - name: replicates
        data_type: bigint
        description: Tests in the group, run-outs included.
      - name: runouts
        data_type: bigint
        description: Tests that stopped unbroken.
      - name: cycles_mean
        data_type: double
        description: Mean life of the fractures.
      - name: log_life_mean
        data_type: double
        description: Mean log10 life of the fractures.
      - name: log_life_sd
        data_type: double
        description: Sample standard deviation of the fractures' log10 life. Null below two.
      - *simulated
      - *trainable

  - name: loads
    description: >
      One row per accepted file.
    data_tests:
      - adds_up_to:
          name: no_loaded_test_is_lost
          arguments: {total: tests_current, rows_of: "ref('tests')"}
    columns:
      - name: load_id
        data_type: integer
        description: The load's number, as `cyclewise tests withdraw` takes it.
      - name: file_name
        data_type: varchar
        description: The file's name, without its folder.
      - *dataset
      - name: credit
        data_type: varchar
        description: Whom to cite for a public data set.
      - name: licence
        data_type: varchar
        description: The data set's licence.
      - name: loaded_at
        data_type: timestamp
        description: When it was loaded, in UTC.
      - name: sha256
        data_type: varchar
        description: Checksum of the file, whose bytes the warehouse keeps.
      - name: understood_as
        data_type: varchar
        description: How each column was read, as JSON.
      - name: remarks
        data_type: varchar[]
        description: What was said of the file as it was read.
      - name: campaign
        data_type: varchar
        description: The file's campaign, or how many it holds.
      - name: state
        data_type: varchar
        description: current, withdrawn, or replaced once all its tests are.
      - name: tests_added
        data_type: bigint
        description: Tests that were new in this file.
      - name: tests_current
        data_type: bigint
        description: Those that are in tests now.
      - name: tests_excluded
        data_type: bigint
        description: Those that are excluded now.
      - name: tests_replaced
        data_type: bigint
        description: Those that a later file replaced.
      - *simulated

  - name: test_history
    description: >
      One row per exclusion, restoration, withdrawal or replacement of a test.
    data_tests:
      - every_row:
          name: corrections_have_a_state_and_a_reason
          arguments:
            satisfies: >
              new_state in ('current', 'excluded', 'withdrawn', 'replaced') and reason != ''
    columns:
      - name: correction_id
        data_type: bigint
        description: The order of the corrections.
      - *test_id
      - name: new_state
        data_type: varchar
        description: excluded, withdrawn, replaced, or current for a restoration.
      - name: reason
        data_type: varchar
        description: Why.
      - name: corrected_at
        data_type: timestamp
        description: When, in UTC.
      - name: state_now
        data_type: varchar
        description: The test's state after its latest correction.
      - *load_id
      - name: sheet
        data_type: varchar
        description: The workbook's sheet that held the test.
      - name: file_row
        data_type: integer
        description: The test's row in its file.
      - *specimen
      - *material
      - *campaign
      - *strain_amplitude
      - *stress_amplitude_mpa
      - *temperature_c
      - *slenderness
      - *cycles
      - *runout
      - *simulated
      - name: cells_as_typed
        data_type: varchar
        description: The whole row as the file had it, as a JSON object.
