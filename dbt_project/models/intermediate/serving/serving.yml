version: 2

models:
  - name: int_usable_tests
    description: One row per test that the serving model should learn from.

unit_tests:
  - name: simulated_tests_never_join_a_measured_material
    model: int_usable_tests
    given:
      - input: ref('tests')
        format: csv
        rows: |
          test_id,material,simulated,trainable
          1,real,false,true
          2,real,true,true
          3,made up,true,true
          4,real,false,false
    expect:
      rows: [{test_id: 1}, {test_id: 3}]
