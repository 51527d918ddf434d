version: 2

# `written_by` names the Dagster asset after which a table is complete.
sources:
  - name: results
    description: What the runs of studies stored, each row under the key of its run.
    tables:
      - {name: runs, config: &splits {meta: {written_by: study_splits}}}
      - {name: study_files, config: *splits}
      - {name: failures, config: *splits}
      - {name: study_tests, config: *splits}
      - {name: study_features, config: *splits}
      - {name: source_splits, config: *splits}
      - {name: target_splits, config: *splits}
      - {name: feature_rankings, config: &selection {meta: {written_by: feature_selection}}}
      - {name: feature_subsets, config: *selection}
      - {name: trials, config: {meta: {written_by: selected_models}}}
      - {name: models, config: &transfer {meta: {written_by: transfer_runs}}}
      - {name: predictions, config: *transfer}
      - {name: metrics, config: *transfer}
      - {name: life_surfaces, config: *transfer}
      - {name: shap_values, config: &shap {meta: {written_by: shap_tables}}}
      - {name: notes, config: *shap}
  - name: serving
    description: The versions of the life model that serves predictions.
    tables:
      - name: versions
      - name: learned_tests
      - name: curves
      - name: forecasts
      - name: verdicts
