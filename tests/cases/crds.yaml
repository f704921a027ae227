healthy:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a:
  expect: []

deleted a moment ago, with no objects:
  cluster:
    CRD widgets.acme.io: {deleted: 5, finalizers: [customresourcecleanup.apiextensions.k8s.io]}
  expect:
    - [info, crd-terminating, CRD widgets.acme.io]

held by an object whose controller is gone:
  cluster:
    CRD widgets.acme.io: {deleted: 3600, finalizers: [customresourcecleanup.apiextensions.k8s.io]}
    Widget shop/a: {deleted: 3600, finalizers: [acme.io/cleanup]}
  expect:
    - [error, crd-terminating, CRD widgets.acme.io]

another CRD has its kind:
  cluster:
    CRD widgets.acme.io:
    CRD gadgets.acme.io:
      spec: {names: {kind: Widget}}
      status:
        conditions:
          - type: NamesAccepted
            status: "False"
            reason: KindConflict
            message: '"Widget" is already in use'
  expect:
    - [error, crd-names-conflict, CRD gadgets.acme.io]

still not established after a day:
  cluster:
    CRD widgets.acme.io: {status: {conditions: [{type: Established, status: "False"}]}}
  expect:
    - [error, crd-not-established, CRD widgets.acme.io]
