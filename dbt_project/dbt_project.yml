name: cyclewise
profile: cyclewise
config-version: 2

flags:
  send_anonymous_usage_stats: false

# The tags are the three points of the pipeline at which dbt runs.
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
      results:
        +tags: report
    marts:
      +contract:
        enforced: true
      tests:
        +materialized: table
        +tags: clean
      features:
        +tags: normalise
      results:
        +tags: report
