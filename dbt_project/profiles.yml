cyclewise:
  target: workspace
  outputs:
    workspace:
      type: duckdb
      path: "{{ env_var('CYCLEWISE_DATABASE') }}"
      threads: 1
      keep_open: false
      config_options:
        autoinstall_known_extensions: false
