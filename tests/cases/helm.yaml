healthy:
  cluster:
    <<: &installed
      CRD widgets.acme.io:
      Deployment ops/web:
    Release ops/acme: {objects: *installed}
  expect: []

an install has just begun:
  cluster:
    <<: *installed
    Release ops/acme: {status: pending-install, changed: 5, objects: *installed}
  expect:
    - [info, release-pending, Release ops/acme]

an install was interrupted an hour ago:
  cluster:
    <<: *installed
    Release ops/acme: {status: pending-install, changed: 3600, objects: *installed}
  expect:
    - [error, release-pending, Release ops/acme]

its CRD was deleted:
  cluster:
    Deployment ops/web:
    Release ops/acme: {objects: *installed}
  expect:
    - [error, release-crd-missing, CRD widgets.acme.io]

its CRD is being deleted:
  cluster:
    <<: *installed
    CRD widgets.acme.io: {deleted: 3600, finalizers: [customresourcecleanup.apiextensions.k8s.io]}
    Release ops/acme: {objects: *installed}
  expect:
    - [error, release-crd-terminating, CRD widgets.acme.io]

it holds an API that Kubernetes has removed:
  cluster:
    Release ops/acme:
      objects:
        CronJob ops/nightly: {apiVersion: batch/v1beta1}
  expect:
    - [error, release-api-not-served, Release ops/acme]

the last upgrade failed:
  cluster:
    Release ops/acme: {status: failed, objects: {}}
  expect:
    - [warning, release-failed, Release ops/acme]

the live CRD lacks a field that the chart's has:
  cluster:
    CRD widgets.acme.io:
    Release ops/acme:
      changed: 60
      objects: {}
      crds:
        CRD widgets.acme.io: {fields: {size: {type: integer}, tier: {type: string}}}
  expect:
    - [warning, release-crd-outdated, CRD widgets.acme.io]

a version that the chart has retired does not hide that:
  cluster:
    CRD widgets.acme.io: {versions: [v1beta1, v1]}
    Release ops/acme:
      changed: 60
      objects: {}
      crds:
        CRD widgets.acme.io: {fields: {size: {type: integer}, tier: {type: string}}}
  expect:
    - [warning, release-crd-outdated, CRD widgets.acme.io]
