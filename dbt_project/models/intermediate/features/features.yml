version: 2

models:
  - name: int_feature_bounds
    description: >-
      One row per run, source split and quantity: its range among the source's training fractures.
  - name: int_normalised_features
    description: >-
      One row per run, source split, test and feature. The papers' models train on this.
    data_tests:
      - every_row:
          name: normalised_features_are_finite
          arguments: {satisfies: isfinite(normalised)}

unit_tests:
  - name: bounds_come_from_training_fractures_alone
    model: int_feature_bounds
    given:
      - input: source('results', 'source_splits')
        format: csv
        rows: |
          result_key,source_split,test_id,subset
          k,0,1,train
          k,0,2,train
          k,0,3,test
          k,0,4,train
      - input: source('results', 'study_tests')
        format: csv
        rows: |
          result_key,test_id,cycles,log_life,runout
          k,1,10,1,false
          k,2,1000,3,false
          k,3,100000,5,false
          k,4,1000000,6,true
      - input: source('results', 'study_features')
        format: csv
        rows: |
          result_key,test_id,feature,feature_value
          k,1,slenderness,4
          k,2,slenderness,12
          k,3,slenderness,30
          k,4,slenderness,1
          k,1,diameter_mm,16
          k,1,temperature_c,26.85
          k,3,held_out_only,7
    expect:
      format: csv
      rows: |
        feature,minimum,span,median
        slenderness,4,8,8
        diameter_mm,16,16,16
        temperature_c,26.85,300,26.85
        held_out_only,0,1,0
        cycles,10,990,505
        log_life,1,2,2

  - name: targets_are_not_clipped_and_gaps_take_the_median
    model: int_normalised_features
    given:
      - input: ref('int_feature_bounds')
        format: csv
        rows: |
          result_key,source_split,feature,minimum,span,median
          k,0,slenderness,4,8,6
          k,0,cycles,10,990,505
      - input: source('results', 'study_tests')
        rows: [{result_key: k, test_id: 1}, {result_key: k, test_id: 2}]
      - input: source('results', 'study_features')
        rows: [{result_key: k, test_id: 1, feature: slenderness, feature_value: 20}]
    expect:
      rows: [{test_id: 1, normalised: 2}, {test_id: 2, normalised: 0.25}]
