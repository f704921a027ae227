a live object with its operator:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a: &live {finalizers: [acme.io/cleanup], writer: acme-operator}
    Operator ops/acme-operator:
  expect: []

a live object whose operator is gone:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a: *live
  expect:
    - [warning, finalizer-abandoned, Widget shop/a]

deleted a moment ago, and the operator is at work:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a: {<<: *live, deleted: 5}
    Operator ops/acme-operator:
  expect:
    - [info, finalizer-controller-running, Widget shop/a]

the operator runs, but has not let go in an hour:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a: &stuck {<<: *live, deleted: 3600}
    Operator ops/acme-operator:
  expect:
    - [warning, finalizer-controller-running, Widget shop/a]

the operator is scaled to zero:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a: *stuck
    Operator ops/acme-operator: {spec: {replicas: 0}, status: {readyReplicas: 0}}
  expect:
    - [error, finalizer-controller-down, Widget shop/a]

the operator is gone:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a: *stuck
  expect:
    - [error, finalizer-controller-gone, Widget shop/a]

a cloud controller holds a Service, and may run out of sight:
  cluster:
    Service shop/web:
      deleted: 3600
      finalizers: [example.com/load-balancer]
      writer: cloud-controller-manager
  expect:
    - [error, finalizer-controller-unknown, Service shop/web]

a claim that is not being deleted:
  cluster:
    PersistentVolumeClaim shop/data: {finalizers: [kubernetes.io/pvc-protection]}
  expect: []

a running pod mounts a deleted claim:
  cluster:
    PersistentVolumeClaim shop/data: {deleted: 3600, finalizers: [kubernetes.io/pvc-protection]}
    Node worker:
    Pod shop/db:
      spec:
        nodeName: worker
        volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
      status: {phase: Running}
  expect:
    - [error, finalizer-kubernetes, PersistentVolumeClaim shop/data]

a policy denies the removal of the finalizer:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a: *stuck
  flags: {why: Widget shop/a}
  refused:
    Widget shop/a:
      - 422
      - "ValidatingAdmissionPolicy 'frozen' with binding 'frozen' denied request: no changes"
  expect:
    - [error, update-refused, ValidatingAdmissionPolicyBinding frozen]
    - [error, finalizer-controller-gone, Widget shop/a]

the operator runs, and reports why it fails:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a: {<<: *stuck, status: {errorMessage: the bucket is not empty}}
    Operator ops/acme-operator:
  expect:
    - [error, finalizer-controller-running, Widget shop/a]

it reports a failure, but was deleted only a moment ago:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a: {<<: *live, deleted: 5, status: {errorMessage: the bucket is not empty}}
    Operator ops/acme-operator:
  expect:
    - [info, finalizer-controller-running, Widget shop/a]

it only says that it is deleting:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a:
      <<: *stuck
      status: {conditions: [{type: Ready, status: "False", reason: Deleting}]}
    Operator ops/acme-operator:
  expect:
    - [warning, finalizer-controller-running, Widget shop/a]

it is paused:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a: {<<: *stuck, annotations: {crossplane.io/paused: "true"}}
    Operator ops/acme-operator:
  expect:
    - [error, finalizer-controller-running, Widget shop/a]

its pause is switched off:
  cluster:
    CRD widgets.acme.io:
    Widget shop/a: {<<: *stuck, annotations: {crossplane.io/paused: "false"}}
    Operator ops/acme-operator:
  expect:
    - [warning, finalizer-controller-running, Widget shop/a]
