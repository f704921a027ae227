# Each command, with its arguments by position and its flags.
kdoctor:
  --version: {switch: true}
  --install-completion: {switch: true}
  --show-completion: {switch: true}
check:
  argument 1: {repeatable: true}
  --namespace: {}
  -n: {sameAs: --namespace}
  --output:
    choices: [text, json, yaml, junit, sarif, markdown]
    default: text
  -o:
    choices: [text, json, yaml, junit, sarif, markdown]
    default: text
    sameAs: --output
  --filename: {repeatable: true}
  -f: {repeatable: true, sameAs: --filename}
  --target-version: {}
  --uninstall: {}
  --require-crd: {repeatable: true}
  --require-api: {repeatable: true}
  --fail-on:
    choices: [error, warning, never]
  --allow-incomplete: {switch: true}
  --wait: {default: '0'}
  --snapshot: {}
  --stuck-after: {}
  --skip: {repeatable: true}
  --exclude: {repeatable: true}
  --config: {}
  --kubeconfig: {}
  --context: {}
  --as: {}
  --as-group: {repeatable: true}
  --request-timeout: {default: 30s}
fix:
  argument 1: {repeatable: true}
  --namespace: {}
  -n: {sameAs: --namespace}
  --output:
    choices: [text, json, yaml]
    default: text
  -o:
    choices: [text, json, yaml]
    default: text
    sameAs: --output
  --dry-run: {switch: true}
  --yes: {switch: true}
  -y: {switch: true, sameAs: --yes}
  --finalizer: {repeatable: true}
  --webhook: {repeatable: true}
  --only: {repeatable: true}
  --include-live: {switch: true}
  --force: {switch: true}
  --stuck-after: {}
  --skip: {repeatable: true}
  --exclude: {repeatable: true}
  --config: {}
  --kubeconfig: {}
  --context: {}
  --as: {}
  --as-group: {repeatable: true}
  --request-timeout: {default: 30s}
why:
  argument 1: {required: true}
  --namespace: {}
  -n: {sameAs: --namespace}
  --output:
    choices: [text, json, yaml]
    default: text
  -o:
    choices: [text, json, yaml]
    default: text
    sameAs: --output
  --stuck-after: {}
  --exclude: {repeatable: true}
  --config: {}
  --kubeconfig: {}
  --context: {}
  --as: {}
  --as-group: {repeatable: true}
  --request-timeout: {default: 30s}
undo:
  argument 1: {}
  --list: {switch: true}
  --output:
    choices: [text, json, yaml]
    default: text
  -o:
    choices: [text, json, yaml]
    default: text
    sameAs: --output
  --dry-run: {switch: true}
  --yes: {switch: true}
  -y: {switch: true, sameAs: --yes}
  --kubeconfig: {}
  --context: {}
  --as: {}
  --as-group: {repeatable: true}
  --request-timeout: {default: 30s}
snapshot:
  argument 1: {required: true}
  --exclude: {repeatable: true}
  --kubeconfig: {}
  --context: {}
  --as: {}
  --as-group: {repeatable: true}
  --request-timeout: {default: 30s}
explain:
  argument 1: {}
  --config: {}
rbac:
  --fix: {switch: true}
  --exclude: {repeatable: true}
  --kubeconfig: {}
  --context: {}
  --as: {}
  --as-group: {repeatable: true}
  --request-timeout: {default: 30s}
