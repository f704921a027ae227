a policy with conditions of its own:
  cluster:
    ValidatingAdmissionPolicy keep:
      apiVersion: admissionregistration.k8s.io/v1
      spec: {matchConditions: [{name: own, expression: "true"}]}
  expect: []

an exclusion that kdoctor did not write:
  cluster:
    ValidatingAdmissionPolicyBinding keep:
      apiVersion: admissionregistration.k8s.io/v1
      spec:
        matchResources:
          excludeResourceRules:
            - {apiGroups: [""], apiVersions: ["*"], resources: [pods], operations: [DELETE], resourceNames: [a], scope: "*"}
  expect: []

an exemption that someone has edited:
  cluster:
    ValidatingAdmissionPolicy keep:
      apiVersion: admissionregistration.k8s.io/v1
      spec: {matchConditions: [{name: kdoctor.io/exempt-00000000, expression: "false"}]}
  expect:
    - [warning, exemption-left, ValidatingAdmissionPolicy keep]

an annotation on a live object:
  cluster:
    ConfigMap shop/a: {annotations: {kdoctor.io/recheck: "true"}}
  expect:
    - [info, annotation-left, ConfigMap shop/a]

an annotation that goes with its namespace:
  cluster:
    Namespace shop: {deleted: 5, annotations: {kdoctor.io/requeued-from: "7"}}
  expect: []

the backups of two runs of a cleanup hook:
  cluster:
    Secret ops/kdoctor-run-a-0001: {apiVersion: v1, labels: {kdoctor-run: a}}
    Secret ops/kdoctor-run-a-0002: {apiVersion: v1, labels: {kdoctor-run: a}}
    Secret ops/kdoctor-run-b-0001: {apiVersion: v1, labels: {kdoctor-run: b}}
    Secret ops/login: {apiVersion: v1}
  expect:
    - [info, backup-left, Secret ops/kdoctor-run-a-0001]
    - [info, backup-left, Secret ops/kdoctor-run-b-0001]
