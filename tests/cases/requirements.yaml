all are in service:
  cluster:
    CRD widgets.acme.io:
  flags: {require-crd: [widgets.acme.io], require-api: [acme.io/v1/Widget, apps/v1]}
  expect: []

the CRD is not installed:
  flags: {require-crd: [widgets.acme.io]}
  expect:
    - [error, required-crd-missing, CRD widgets.acme.io]

the CRD is being deleted:
  cluster:
    CRD widgets.acme.io: {deleted: 5, finalizers: [customresourcecleanup.apiextensions.k8s.io]}
  flags: {require-crd: [widgets.acme.io]}
  expect:
    - [error, required-crd-terminating, CRD widgets.acme.io]

the CRD lacks the version:
  cluster:
    CRD widgets.acme.io:
  flags: {require-api: [acme.io/v2/Widget]}
  expect:
    - [error, required-api-not-served, CRD widgets.acme.io]
