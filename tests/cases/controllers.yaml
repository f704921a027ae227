a pod that crashes for another reason:
  cluster:
    Pod ops/acme-operator:
      spec: {serviceAccountName: acme-operator}
      status:
        containerStatuses:
          - name: main
            lastState: {terminated: {exitCode: 1, message: "bad flag: --sise"}}
  expect: []

its last words name a kind that is not served:
  cluster:
    Pod ops/acme-operator:
      status:
        containerStatuses:
          - name: main
            lastState:
              terminated: {exitCode: 1, message: no matches for kind "Gadget" in version "acme.io/v1"}
  expect:
    - [error, controller-api-missing, Pod ops/acme-operator]

it has recovered since:
  cluster:
    Pod ops/acme-operator:
      status:
        containerStatuses:
          - name: main
            ready: true
            lastState:
              terminated: {exitCode: 1, message: no matches for kind "Gadget" in version "acme.io/v1"}
  expect: []

it says nothing, and its role names a type that is not served:
  cluster:
    ClusterRole acme:
      apiVersion: rbac.authorization.k8s.io/v1
      rules: [{apiGroups: [acme.io], resources: [gadgets], verbs: [list, watch]}]
    ClusterRoleBinding acme:
      apiVersion: rbac.authorization.k8s.io/v1
      roleRef: {kind: ClusterRole, name: acme}
      subjects: [{kind: ServiceAccount, namespace: ops, name: default}]
    Pod ops/acme-operator:
      status: {containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}}]}
  expect:
    - [warning, controller-api-suspected, Pod ops/acme-operator]

why a Deployment has no ready pod:
  flags: {why: Deployment shop/web}
  cluster:
    Deployment shop/web: {status: {readyReplicas: 0}}
  expect:
    - [warning, not-ready, Deployment shop/web]
