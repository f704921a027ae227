the owner is there:
  cluster:
    ConfigMap shop/app: {metadata: {uid: app}}
    Widget shop/a: &owned
      metadata:
        ownerReferences:
          - {apiVersion: v1, kind: ConfigMap, name: app, uid: app, blockOwnerDeletion: true}
  expect: []

the owner is gone:
  cluster:
    Widget shop/a: *owned
  expect:
    - [warning, dependent-ownerless, Widget shop/a]

the owner's type is not served, so the collector cannot look it up:
  cluster:
    Widget shop/a:
      metadata: {ownerReferences: [{apiVersion: old.io/v1, kind: Gadget, name: a, uid: a}]}
  expect: []

the owner has waited for an hour:
  cluster: &waiting
    ConfigMap shop/app: {metadata: {uid: app}, deleted: 3600, finalizers: [foregroundDeletion]}
    Widget shop/a: *owned
  expect:
    - [error, dependent-not-deleted, Widget shop/a]

a policy denies its deletion:
  cluster: *waiting
  refused:
    Widget shop/a: &denied
      - 422
      - "ValidatingAdmissionPolicy 'keep' with binding 'keep' denied request: it is precious"
  expect:
    - [error, dependent-deletion-refused, ValidatingAdmissionPolicyBinding keep]
    - [error, dependent-not-deleted, Widget shop/a]
