version: 2

models:
  - name: int_records
    description: One row per specimen ever loaded, with its state, its load and any absurdity.
  - name: int_descriptor_sets
    description: >
      One row per campaign and set of descriptors, less serial numbers: a key that replicates
      share, and the numeric descriptors.
  - name: int_curves
    description: One row per current test. A curve's tests agree in every condition but the load.
  - name: int_replicates
    description: One row per current test, with its curve and its replicate group.
  - name: int_test_features
    description: >
      One row per trainable test and numeric feature that it has. The amplitude that the rig did
      not control is an outcome, and is left out.
  - name: int_lives_off_curve
    description: One row per fracture far from the curve through the others.
  - name: int_uneven_curves
    description: One row per curve whose replicate groups zigzag.
  - name: int_data_issues
    description: The rows of data_issues that the tests alone give.
    data_tests:
      - every_row:
          name: findings_name_their_tests
          arguments:
            satisfies: >
              len(test_ids) > 0 and message is not null
