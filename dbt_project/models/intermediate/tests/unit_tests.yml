unit_tests:
  - name: only_the_controlled_load_can_be_absurd
    model: int_records
    given:
      - input: ref('stg_records')
        format: csv
        rows: |
          test_id,control,strain_amplitude,stress_amplitude_mpa,cycles
          1,strain,0.01,5000000,100
          2,stress,0.01,5000000,100
    expect:
      rows:
        - {test_id: 1, amplitude: 0.01, absurdity: null}
        - test_id: 2
          amplitude: 5000000
          absurdity: The stress amplitude is outside 1 to 3,000 MPa.

  - name: near_loads_are_replicates_and_a_ladder_is_not
    model: int_replicates
    overrides:
      macros: {is_incremental: false}
    given:
      - input: ref('int_curves')
        format: csv
        rows: |
          test_id,curve_id,amplitude
          1,1,0.00801
          2,1,0.00799
          3,1,0.0082
          4,4,0.008
          5,5,300
          6,5,302.5
          7,5,305
          8,5,307.5
          9,5,304.9
    expect:
      format: csv
      rows: |
        test_id,condition_id
        1,1
        2,1
        3,3
        4,4
        5,5
        6,6
        7,7
        8,8
        9,7

  - name: the_outcome_amplitude_and_untrainable_tests_give_no_features
    model: int_test_features
    given:
      - input: ref('tests')
        format: csv
        rows: |
          test_id,control,strain_amplitude,stress_amplitude_mpa,temperature_c,trainable
          1,strain,0.01,400,,true
          2,stress,0.01,400,20,true
          3,stress,,5000000,20,false
      - input: ref('int_descriptor_sets')
        rows: []
    expect:
      format: csv
      rows: |
        test_id,feature,value
        1,strain_amplitude,0.01
        2,stress_amplitude_mpa,400
        2,temperature_c,20
