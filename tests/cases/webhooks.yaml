healthy:
  cluster:
    <<: &guarded
      CRD widgets.acme.io:
      Widget shop/a:
      ValidatingWebhookConfiguration acme: {webhook: {service: ops/hook}}
    Backend ops/hook:
  expect: []

its Service is gone:
  cluster: *guarded
  expect:
    - [error, webhook-service-gone, ValidatingWebhookConfiguration acme]

its Service is gone, but it fails open:
  cluster:
    <<: *guarded
    ValidatingWebhookConfiguration acme: {webhook: {service: ops/hook, failurePolicy: Ignore}}
  expect:
    - [warning, webhook-service-gone, ValidatingWebhookConfiguration acme]

its Service is gone, and so is the type that it intercepts:
  cluster:
    ValidatingWebhookConfiguration acme: {webhook: {service: ops/hook}}
  expect:
    - [warning, webhook-service-gone, ValidatingWebhookConfiguration acme]

its Service now has a release's prefix:
  cluster:
    <<: *guarded
    Backend ops/acme-hook:
  expect:
    - [error, webhook-service-moved, ValidatingWebhookConfiguration acme]

its workload has no ready replica:
  cluster:
    <<: *guarded
    Service ops/hook:
    Deployment ops/hook: {status: {readyReplicas: 0}}
  expect:
    - [error, webhook-backend-down, ValidatingWebhookConfiguration acme]

its Service has another port:
  cluster:
    <<: *guarded
    Backend ops/hook: {spec: {ports: [{port: 9443}]}}
  expect:
    - [error, webhook-wrong-port, ValidatingWebhookConfiguration acme]

its certificate is not trusted:
  cluster:
    <<: *guarded
    Backend ops/hook:
  refused:
    Widget shop/a:
      - 500
      - >-
        Internal error occurred: failed calling webhook "check.acme.io": failed to call webhook:
        Post "https://hook.ops.svc:443/?timeout=5s": tls: failed to verify certificate: x509:
        certificate signed by unknown authority
  expect:
    - [error, webhook-bad-certificate, ValidatingWebhookConfiguration acme]

a firewall drops the traffic:
  cluster:
    <<: *guarded
    Backend ops/hook:
  refused:
    Widget shop/a:
      - 500
      - >-
        Internal error occurred: failed calling webhook "check.acme.io": failed to call webhook:
        Post "https://hook.ops.svc:443/?timeout=5s": context deadline exceeded
  expect:
    - [error, webhook-unreachable, ValidatingWebhookConfiguration acme]

the server runs out of time, and does not say on which webhook:
  cluster:
    <<: *guarded
    ValidatingWebhookConfiguration acme: {webhook: {service: ops/hook, timeoutSeconds: 30}}
    MutatingWebhookConfiguration audit:
      webhook: {name: audit.acme.io, service: ops/audit, timeoutSeconds: 30, failurePolicy: Ignore}
    Backend ops/hook:
    Backend ops/audit:
  refused:
    Widget shop/a: [504, "Timeout: request did not complete within requested timeout"]
  expect:
    - [error, webhook-suspected, MutatingWebhookConfiguration audit]

a webhook that denies the probe is alive:
  cluster:
    <<: *guarded
    Backend ops/hook:
  refused:
    Widget shop/a: &denied [400, 'admission webhook "check.acme.io" denied the request: protected']
  expect: []

a live webhook denies a deletion:
  cluster:
    <<: *guarded
    ValidatingWebhookConfiguration acme: {webhook: {service: ops/hook, operations: [DELETE]}}
    Backend ops/hook:
  flags: {why: Widget shop/a}
  refused:
    Widget shop/a: *denied
  expect:
    - [error, delete-refused, Widget shop/a]

a healthy converter:
  cluster:
    CRD widgets.acme.io: {versions: [v1, v2], converter: ops/hook}
    Backend ops/hook:
  expect: []

the converter of two versions is gone:
  cluster:
    CRD widgets.acme.io: {versions: [v1, v2], converter: ops/hook}
    Widget shop/a:
  expect:
    - [error, conversion-webhook-dead, CRD widgets.acme.io]

the converter is gone, but there is only one version:
  cluster:
    CRD widgets.acme.io: {converter: ops/hook}
  expect:
    - [warning, conversion-webhook-dead, CRD widgets.acme.io]

a policy denies the deletions in a stuck namespace:
  cluster:
    Namespace shop: {deleted: 3600}
    Widget shop/a:
  refused:
    Widget shop/a:
      - 422
      - "ValidatingAdmissionPolicy 'keep' with binding 'keep' denied request: it is precious"
  expect:
    - [error, namespace-cleanup-refused, ValidatingAdmissionPolicyBinding keep]
    - [error, delete-refused, Widget shop/a]

its CA expires in five days:
  cluster:
    Backend ops/hook:
    APIService v1.stats.acme.io:
      service: ops/hook
      spec:
        caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSEZNSG1nQXdJQkFnSUJBVEFGQmdNclpYQXdEVEVMTUFrR0ExVUVBd3dDWTJFd0hoY05NalV3TVRBMk1EQXcKTURBd1doY05Nall3TVRBMk1EQXdNREF3V2pBTk1Rc3dDUVlEVlFRRERBSmpZVEFxTUFVR0F5dGxjQU1oQUhpRwp0WWMyS0Y1cHlFZ2MvOUZXSjgzdUp1emRlSFJIL25aNGw4bkV6WmszTUFVR0F5dGxjQU5CQUVBNURFek9yWUlYCmN3Y3FPc1JHaklaajhjNnZJaWpBTXVLVytFY1ZOK3dHZ2ZMYmNhNmxNdm1SODdJRlI0NVFyeFB5SkFiSjRYYVQKMzQwWWZuVmhSQWs9Ci0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
  expect:
    - [warning, ca-expiring, APIService v1.stats.acme.io]
