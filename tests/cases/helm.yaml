healthy:
  cluster:
    <<: &installed
      CRD widgets.acme.io:
      Deployment ops/web:
    Release ops/acme: {objects: *installed}
  expect: {}

an install has just begun:
  cluster:
    <<: *installed
    Release ops/acme: {status: pending-install, changed: 5, objects: *installed}
  expect: {release-pending: info}

an install was interrupted an hour ago:
  cluster:
    <<: *installed
    Release ops/acme: {status: pending-install, changed: 3600, objects: *installed}
  expect: {release-pending: error}

its CRD was deleted:
  cluster:
    Deployment ops/web:
    Release ops/acme: {objects: *installed}
  expect: {release-crd-missing: error}

its CRD is being deleted:
  cluster:
    <<: *installed
    CRD widgets.acme.io: {deleted: 3600, finalizers: [customresourcecleanup.apiextensions.k8s.io]}
    Release ops/acme: {objects: *installed}
  expect: {release-crd-terminating: error}

it holds an API that Kubernetes has removed:
  cluster:
    Release ops/acme:
      objects:
        CronJob ops/nightly: {apiVersion: batch/v1beta1}
  expect: {release-api-not-served: error}

the last upgrade failed:
  cluster:
    Release ops/acme: {status: failed, objects: {}}
  expect: {release-failed: warning}

the live CRD lacks a field that the chart's has:
  cluster:
    CRD widgets.acme.io:
    Release ops/acme:
      changed: 60
      objects: {}
      crds:
        CRD widgets.acme.io: {fields: {size: {type: integer}, tier: {type: string}}}
  expect: {release-crd-outdated: warning}
