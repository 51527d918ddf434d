version: 2

unit_tests:
  - name: gain_pairs_the_roles_on_each_split
    model: transfer_gain
    given:
      - input: ref('metrics')
        format: csv
        rows: |
          target_fraction,seed,role,subset,scale,rmse
          0.3,0,transfer,test,log10,0.25
          0.3,0,baseline,test,log10,1.75
          0.3,1,transfer,test,log10,0.75
          0.3,1,baseline,test,log10,0.25
          0.3,1,baseline,train,log10,9
          0.3,1,baseline,test,cycles,900
    expect:
      rows: [{evaluations: 2, rmse_transfer: 0.5, rmse_baseline: 1, gain: 0.5, share_won: 0.5}]

  - name: a_verdict_needs_a_gain_in_most_splits
    model: transfer_verdicts
    given:
      - input: ref('study_tests')
        rows: [{study: s, target: a}, {study: s, target: b}, {study: s, target: c}, {study: s, target: d}]
      - input: ref('transfer_gain')
        format: csv
        rows: |
          study,target,method,protocol,target_fraction,share_won
          s,a,life_model,by_condition,0.3,0.9
          s,a,life_model,by_condition,0.6,0.1
          s,b,life_model,by_condition,0.3,0.5
          s,c,life_model,by_condition,0.3,0.1
      - input: ref('int_headlines')
        rows: [{study: s, protocol: by_condition, target_fraction: 0.3}]
      - input: ref('leaderboard')
        format: csv
        rows: |
          study,target,method,role,error_factor
          s,a,life_model,transfer,1.5
          s,a,life_model,baseline,2
          s,b,life_model,transfer,1.5
          s,b,life_model,baseline,2
          s,c,life_model,transfer,2
          s,c,life_model,baseline,1.5
    expect:
      format: csv
      rows: |
        target,verdict
        a,helped
        b,made no clear difference
        c,hurt
        d,could not be judged

  - name: a_runout_below_the_interval_is_no_miss
    model: interval_coverage
    given:
      - input: ref('int_headlines')
        rows: []
      - input: ref('predictions')
        format: csv
        rows: |
          target,protocol,subset,cycles,runout,cycles_lower,cycles_upper
          t,by_condition,test,5,true,10,100
          t,by_condition,test,5,false,10,100
          t,by_condition,test,500,true,10,100
          t,by_condition,test,50,false,10,100
          t,by_condition,train,5,false,10,100
    expect:
      rows: [{specimens: 4, share_below: 0.25, share_above: 0.25, coverage: 0.5}]

  - name: importance_ranks_by_size_not_sign
    model: feature_importance
    given:
      - input: ref('shap_values')
        format: csv
        rows: |
          test_id,feature,shap_value
          1,load,-3
          2,load,1
          1,size,1
          2,size,1
    expect:
      rows: [{feature: load, mean_abs_shap: 2, rank: 1}, {feature: size, mean_abs_shap: 1, rank: 2}]
