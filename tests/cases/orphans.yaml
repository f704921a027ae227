its namespace exists:
  cluster:
    ConfigMap shop/settings:
  expect: {}

its namespace was forced away:
  cluster:
    ConfigMap shop/settings:
  forced: [shop]
  expect: {orphaned-object: warning}
