name: cyclewise
profile: cyclewise
config-version: 2

flags:
  send_anonymous_usage_stats: false

# The tags are the points of the pipeline at which dbt runs.
models:
  cyclewise:
    +materialized: view
    staging:
      +schema: staging
      +tags: clean
    intermediate:
      +schema: intermediate
      tests:
        +tags: clean
        # The costly groupings are made again only for the campaigns that changed.
        int_curves:
          +materialized: incremental
          +pre-hook: "{{ forget_changed_campaigns(ref('int_records'), \"test_state = 'current'\") }}"
        int_replicates:
          +materialized: incremental
          +pre-hook: "{{ forget_changed_campaigns(ref('int_curves')) }}"
      serving:
        int_usable_tests:
          +tags: clean
        int_unseen_tests:
          +tags: serve
      features:
        +tags: normalise
      results:
        +tags: report
    # The workspace's own models are copied here.
    workspace:
      +schema: workspace
      +tags: workspace
      +materialized: table
      +persist_docs:
        relation: true
        columns: true
    marts:
      +persist_docs:
        relation: true
        columns: true
      +contract:
        enforced: true
      tests:
        +materialized: table
        +tags: clean
      serving:
        +tags: serve
      results:
        +tags: report
