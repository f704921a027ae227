what the command deletes exists:
  cluster:
    ConfigMap ops/a:
  flags:
    deleting: {program: kubectl, words: [], objects: [["", ConfigMap, ops, a]]}
  expect: []

what the command deletes does not exist:
  flags:
    deleting: {program: kubectl, words: [], objects: [["", ConfigMap, ops, a]]}
  expect:
    - [error, command-refused, ConfigMap ops/a]

Helm cannot read the release that it is to uninstall:
  cluster:
    Release ops/acme:
      objects:
        CronJob ops/nightly: {apiVersion: batch/v1beta1}
  flags:
    deleting: {program: helm, words: [], releases: [acme]}
  expect:
    - [error, command-refused, Release ops/acme]
