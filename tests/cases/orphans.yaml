its namespace exists:
  cluster:
    ConfigMap shop/settings:
  expect: []

its namespace was forced away:
  cluster:
    ConfigMap shop/settings:
  forced: [shop]
  expect:
    - [warning, orphaned-object, ConfigMap shop/settings]
