version: 2

models:
  - name: int_current_runs
    description: One row per study that has whole results, and whether they are stale.
  - name: int_headlines
    description: One row per study, naming the splits that its leaderboard and verdicts are made from.
  - name: int_paper_figures
    description: One row per figure that the two papers publish.

unit_tests:
  - name: only_whole_runs_show_and_changed_inputs_make_them_stale
    model: int_current_runs
    given:
      - input: source('results', 'runs')
        format: csv
        rows: |
          result_key,study,inputs_key,run_state
          a1,a,old,accepted
          a2,a,new,running
          b1,b,old,accepted
          b2,b,new,candidate
          c1,c,old,superseded
      - input: source('results', 'study_files')
        rows: [{study: a, inputs_key: new}, {study: b, inputs_key: new}]
    expect:
      rows: [{result_key: a1, stale: true}, {result_key: b2, stale: false}]
