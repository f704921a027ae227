# The flags and values that 0.2.0 added.
check:
  --output:
    choices: [github, prometheus]
  -o:
    choices: [github, prometheus]
  --replaces: {}
  --applier:
    choices: [helm, kubectl, server-side, argocd, flux]
  --offline: {switch: true}
  --rehearse: {switch: true}
  --baseline: {}
  --contexts: {repeatable: true}
fix:
  --save-plan: {}
  --plan: {}
why:
  argument 2: {}
rbac:
  --namespace: {}
  -n: {sameAs: --namespace}
