version: 2

sources:
  - name: raw
    description: What the labs' files said. Append-only, so everything else can be rebuilt.
    tables:
      - name: records
        description: One row per specimen read, in the vocabulary's units, with its cells as typed.
      - name: loads
        description: One row per accepted file.
      - name: corrections
        description: One row per change of a test's state.
      - name: test_states
        description: One row per specimen read, with the state that its latest correction gave it.
      - name: repeats
        description: One row per fracture that has the load and life of one in another campaign.
      - name: rereadings
        description: One row per earlier load whose file today's reader would read differently.

models:
  - name: stg_records
    description: One row per specimen ever loaded.
  - name: stg_loads
    description: One row per accepted file.
  - name: stg_corrections
    description: One row per change of a test's state.
