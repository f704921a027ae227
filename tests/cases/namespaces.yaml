healthy:
  cluster:
    Namespace shop:
    ConfigMap shop/settings:
  expect: []

deleted a moment ago:
  cluster:
    Namespace shop: {deleted: 5}
    ConfigMap shop/settings:
  expect:
    - [info, namespace-terminating, Namespace shop]

held by an object whose controller is gone:
  cluster:
    Namespace shop: {deleted: 3600}
    CRD widgets.acme.io:
    Widget shop/a: {deleted: 3600, finalizers: [acme.io/cleanup]}
  expect:
    - [error, namespace-terminating, Namespace shop]

young, but a failing API will hold it for good:
  cluster:
    Namespace shop: {deleted: 5}
    APIService v1.stats.acme.io:
      service: ops/stats
      status: {conditions: [{type: Available, status: "False", reason: ServiceNotFound}]}
  refused:
    stats.acme.io/v1: [503, service unavailable]
  expect:
    - [error, namespace-terminating, Namespace shop]
