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

an operator crashes on a bad setting, though its role names a type that is not served:
  cluster:
    Operator ops/acme: {status: {readyReplicas: 0}}
    Pod ops/acme-1:
      labels: {app: acme}
      spec: {serviceAccountName: acme, nodeName: a}
      status:
        containerStatuses:
          - {name: main, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 2}}}
      logs: {main previous: "flag provided but not defined: -sise"}
  expect:
    - [error, controller-crashing, Deployment ops/acme]

a ready operator has lost its binding:
  cluster:
    CRD widgets.acme.io:
    Deployment ops/acme-operator: {spec: {template: {spec: {serviceAccountName: acme}}}}
    Pod ops/acme-operator-1:
      labels: {app: acme-operator}
      spec: {serviceAccountName: acme, nodeName: a}
      status: {conditions: [{type: Ready, status: "True"}]}
      logs:
        main: >-
          E0101 00:00:00.000000 1 reflector.go:1] Failed to watch: widgets.acme.io is forbidden:
          User "system:serviceaccount:ops:acme" cannot list resource "widgets" in API group "acme.io"
  expect:
    - [error, controller-forbidden, Deployment ops/acme-operator]

an operator's image cannot be pulled:
  cluster:
    Operator ops/acme: {status: {readyReplicas: 0}}
    Pod ops/acme-1:
      labels: {app: acme}
      spec: {serviceAccountName: acme, nodeName: a}
      status: {containerStatuses: [{name: main, state: {waiting: {reason: ImagePullBackOff}}}]}
  expect:
    - [error, controller-not-ready, Deployment ops/acme]

an application's image cannot be pulled:
  cluster:
    Deployment shop/web: {status: {readyReplicas: 0}}
    Pod shop/web-1:
      labels: {app: web}
      status: {containerStatuses: [{name: main, state: {waiting: {reason: ImagePullBackOff}}}]}
  expect: []

a running operator's Secret has gone:
  cluster:
    Operator ops/acme:
    Secret ops/other: {apiVersion: v1}
    Pod ops/acme-1:
      labels: {app: acme}
      spec: {containers: [{name: main, envFrom: [{secretRef: {name: cloud}}]}]}
      status: {containerStatuses: [{name: main, ready: true, state: {running: {}}}]}
  expect:
    - [warning, controller-not-ready, Deployment ops/acme]

an uninstall has left its agent's taint:
  cluster:
    Node a: {spec: {taints: [{key: net.acme.io/agent-not-ready, effect: NoSchedule}]}}
    Pod shop/web: &unschedulable
      status: {phase: Pending, conditions: [{type: PodScheduled, status: "False"}]}
  expect:
    - [error, taint-not-lifted, Taint net.acme.io/agent-not-ready]
    - [error, pods-kept-out, Pod shop/web]

every node is cordoned:
  cluster:
    Node a: {spec: {unschedulable: true}}
    Pod shop/web: *unschedulable
  expect:
    - [error, pods-cannot-start, Node a]
    - [error, pods-kept-out, Pod shop/web]

a HelmRelease reports a failure:
  cluster:
    HelmRelease shop/db:
      apiVersion: helm.toolkit.fluxcd.io/v2
      status: {conditions: [{type: Ready, status: "False", reason: InstallFailed, message: timed out}]}
  expect:
    - [warning, gitops-failing, HelmRelease shop/db]

a ready operator keeps failing at an object whose Secret has gone:
  cluster:
    Operator ops/acme:
    Pod ops/acme-1:
      labels: {app: acme}
      spec: {serviceAccountName: acme, nodeName: a}
      status: {conditions: [{type: Ready, status: "True"}]}
      logs:
        main: |
          2025-12-31T23:57:00Z ERROR [shop/a] secrets "login" not found
          2025-12-31T23:58:00Z ERROR [shop/a] secrets "login" not found
          2025-12-31T23:59:00Z ERROR [shop/a] secrets "login" not found
    Widget shop/a:
      status: {conditions: [{type: Ready, status: "False", message: cannot log in}]}
  expect:
    - [warning, controller-failing, Deployment ops/acme]

the new pod of an upgraded release crashes:
  cluster: &upgraded
    Deployment shop/web:
      annotations: {meta.helm.sh/release-name: web}
      metadata: {generation: 2}
      status: {replicas: 2, updatedReplicas: 1, readyReplicas: 0}
    Pod shop/web-1:
      labels: {app: web}
      metadata: {creationTimestamp: "2025-12-31T23:00:00Z"}
      spec: {nodeName: a}
      status:
        containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}}]
  expect:
    - [warning, release-rollout-failing, Deployment shop/web]

an application crashes long after its rollout:
  cluster:
    <<: *upgraded
    Deployment shop/web:
      annotations: {meta.helm.sh/release-name: web}
      metadata: {generation: 2}
      status: {replicas: 1, updatedReplicas: 1, readyReplicas: 0}
  expect: []
