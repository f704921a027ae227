healthy:
  cluster:
    Node worker:
    Pod shop/web: {spec: {nodeName: worker}}
  expect: []

stopping on a healthy node:
  cluster:
    Node worker:
    Pod shop/web: {deleted: 5, spec: {nodeName: worker}}
  expect:
    - [info, pod-stopping, Pod shop/web]

a healthy node has not stopped it in an hour:
  cluster:
    Node worker:
    Pod shop/web: &stuck {deleted: 3600, spec: {nodeName: worker}}
  expect:
    - [warning, pod-stopping, Pod shop/web]

its node no longer reports:
  cluster:
    Node worker: {status: {conditions: [{type: Ready, status: Unknown}]}}
    Pod shop/web: *stuck
  expect:
    - [error, pod-node-unreachable, Pod shop/web]

its node has been gone for an hour:
  cluster:
    Node other:
    Pod shop/web: *stuck
  expect:
    - [error, pod-node-gone, Pod shop/web]
