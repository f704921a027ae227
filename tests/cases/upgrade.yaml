ready for the next version:
  cluster:
    Node worker:
    CRD widgets.acme.io: {versions: [v1, v2]}
    Deployment shop/web: {spec: {replicas: 3}, status: {readyReplicas: 3}}
    PodDisruptionBudget shop/web:
      spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
      status: {expectedPods: 3, currentHealthy: 3, disruptionsAllowed: 1}
  flags: &next {target-version: "1.35"}
  expect: {}

objects may still be stored in an old version:
  cluster:
    CRD widgets.acme.io: {versions: [v1, v2], status: {storedVersions: [v1, v2]}}
  expect: {stale-stored-versions: info}

a release holds an API that the target removes:
  server: v1.24.0
  cluster:
    Release ops/acme:
      objects: &old-cron-job
        CronJob ops/nightly: {apiVersion: batch/v1beta1}
  flags: {target-version: "1.25"}
  expect: {removed-api-in-release: error}

a manifest uses an API that the target removes:
  server: v1.24.0
  manifests: *old-cron-job
  flags: {target-version: "1.25"}
  expect: {removed-api-in-manifest: error}

a client writes through an API that the target removes:
  server: v1.24.0
  cluster:
    CronJob ops/nightly: {apiVersion: batch/v1beta1, writer: deployer}
  flags: {target-version: "1.25"}
  expect: {removed-api-in-use: error}

two versions at once:
  server: v1.33.0
  flags: *next
  expect: {target-skips-versions: info}

a version that kdoctor does not know:
  server: v1.98.0
  flags: {target-version: "1.99"}
  expect: {target-beyond-table: warning}

a kubelet three versions behind the target:
  cluster:
    Node worker: {status: {nodeInfo: {kubeletVersion: v1.32.0}}}
  flags: *next
  expect: {}

a kubelet four versions behind the target:
  cluster:
    Node worker: {status: {nodeInfo: {kubeletVersion: v1.31.0}}}
  flags: *next
  expect: {kubelet-too-old: error}

a budget that needs its only pod:
  cluster:
    Deployment shop/web:
    PodDisruptionBudget shop/web:
      spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
      status: {expectedPods: 1, currentHealthy: 1, disruptionsAllowed: 0}
  flags: *next
  expect: {budget-blocks-drain: error}

managedFields name a version that the CRD has dropped:
  cluster:
    CRD widgets.acme.io: {versions: [v2]}
    Widget shop/a: {writer: kubectl}
  expect: {stale-managed-fields: warning}
