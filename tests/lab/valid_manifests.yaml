# Manifests that the server accepts, with many fields each. Tests change them, and give them names.
Pod: &pod
  serviceAccountName: default
  dnsPolicy: Default
  hostAliases: [{ip: 192.0.2.1, hostnames: [db]}]
  tolerations: [{key: gpu, operator: Exists, effect: NoSchedule}]
  readinessGates: [{conditionType: acme.io/ready}]
  securityContext:
    runAsUser: 1000
    seccompProfile: {type: RuntimeDefault}
    sysctls: [{name: kernel.shm_rmid_forced, value: "1"}]
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: &nodes
        nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1, preference: {matchExpressions: [{key: disk, operator: Exists}]}}
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {matchLabels: {a: b}}}}
  containers:
    - name: main
      image: main:1
      imagePullPolicy: IfNotPresent
      args: [serve, now]
      ports: [{name: http, containerPort: 80, protocol: TCP}]
      env:
        - {name: A, value: hunter2-hunter2}
        - {name: B, valueFrom: {secretKeyRef: {name: s, key: k}}}
        - {name: C, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: D, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
        - {name: E, valueFrom: {configMapKeyRef: {name: c, key: k}}}
      resources: {requests: {cpu: 0.5, memory: 1024Mi}, limits: {cpu: 1}}
      volumeMounts: [{name: config, mountPath: /config}, {name: config, mountPath: /etc/acme}]
      livenessProbe: {httpGet: {port: http, scheme: HTTP, httpHeaders: [{name: X, value: a}]}}
      readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 5}
  volumes:
    - {name: config, configMap: {name: c, items: [{key: k, path: p}]}}
    - {name: scratch, emptyDir: {sizeLimit: 0.5Gi}}
    - {name: data, persistentVolumeClaim: {claimName: data}}
    - {name: host, hostPath: {path: /tmp, type: Directory}}
    - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
    - {name: labels, downwardAPI: {items: [{path: l, fieldRef: {fieldPath: metadata.labels}}]}}

v1 Pod: {spec: *pod}
apps/v1 Deployment:
  spec:
    replicas: 2
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}}
    selector: &selector {matchLabels: &labels {app: a, tier: b}}
    template: {metadata: {labels: *labels, annotations: {a: b}, creationTimestamp: null}, spec: *pod}
apps/v1 DaemonSet:
  spec: &workload
    selector: *selector
    template: {metadata: {labels: *labels}, spec: {containers: &main [{name: main, image: main}]}}
apps/v1 ReplicaSet: {spec: *workload}
apps/v1 StatefulSet:
  spec:
    <<: *workload
    serviceName: db
    podManagementPolicy: OrderedReady
    volumeClaimTemplates:
      - metadata: {name: data, labels: {chart: acme-1}}
        spec: &claim
          accessModes: [ReadWriteOnce]
          storageClassName: fast
          resources: {requests: {storage: 2048Mi}}
batch/v1 Job:
  spec:
    completions: 2
    podFailurePolicy:
      rules:
        - {action: FailJob, onExitCodes: {operator: In, values: [42]}}
        - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
    template: {metadata: {labels: {chart: acme-1}}, spec: {<<: *pod, restartPolicy: Never}}
batch/v1 CronJob:
  spec:
    schedule: 0 0 * * *
    concurrencyPolicy: Forbid
    jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: *main}}}}
v1 Service:
  spec:
    type: ClusterIP
    selector: *labels
    ports: [{name: http, port: 80, targetPort: http, protocol: TCP}]
v1 ConfigMap: {immutable: true, data: {a: b, c: d}, binaryData: {e: Zg==}}
v1 Secret: {immutable: true, type: Opaque, data: {a: aHVudGVyMi1odW50ZXIy}, stringData: {b: swordfish}}
v1 ServiceAccount: {automountServiceAccountToken: false, imagePullSecrets: [{name: pull}]}
v1 PersistentVolumeClaim: {spec: *claim}
v1 ResourceQuota: {spec: {hard: {pods: 1k}, scopes: [Terminating, BestEffort]}}
v1 LimitRange: {spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Ti}}]}}
v1 Endpoints: {subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
discovery.k8s.io/v1 EndpointSlice: {addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}]}
networking.k8s.io/v1 Ingress:
  spec:
    rules:
      - http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}
networking.k8s.io/v1 NetworkPolicy:
  spec:
    podSelector: {matchExpressions: [{key: app, operator: Exists}]}
    policyTypes: [Ingress]
    ingress: [{from: [{ipBlock: {cidr: 192.0.2.0/24}}], ports: [{port: 80, protocol: TCP}]}]
policy/v1 PodDisruptionBudget: {spec: {maxUnavailable: 1, selector: *selector}}
autoscaling/v2 HorizontalPodAutoscaler:
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}
    maxReplicas: 3
    metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
    behavior: {scaleDown: {policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
rbac.authorization.k8s.io/v1 Role: {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
rbac.authorization.k8s.io/v1 RoleBinding: &binding
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
  subjects: [{kind: User, name: ada}]

cluster-scoped:
  v1 Namespace: {}
  rbac.authorization.k8s.io/v1 ClusterRoleBinding: *binding
  v1 PersistentVolume:
    spec:
      capacity: {storage: 1Gi}
      accessModes: [ReadWriteOnce]
      csi: {driver: disk.acme.io, volumeHandle: vol-1}
      nodeAffinity: {required: *nodes}
  storage.k8s.io/v1 StorageClass:
    {provisioner: acme.io/disk, parameters: {type: ssd, zone: a}, reclaimPolicy: Retain}
  storage.k8s.io/v1 VolumeAttributesClass: {driverName: disk.acme.io, parameters: {iops: "1"}}
  storage.k8s.io/v1 CSIDriver: {spec: {attachRequired: true, tokenRequests: [{audience: a}]}}
  scheduling.k8s.io/v1 PriorityClass: {value: 10, preemptionPolicy: PreemptLowerPriority}
  networking.k8s.io/v1 IngressClass: {spec: {controller: acme.io/ingress}}
  node.k8s.io/v1 RuntimeClass: {handler: runc}
  admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration:
    webhooks:
      - name: check.acme.io
        sideEffects: None
        failurePolicy: Ignore
        admissionReviewVersions: [v1]
        clientConfig: {service: {namespace: default, name: kubernetes}}
        rules: [{apiGroups: [none.io], apiVersions: [v1], resources: [nones], operations: [CREATE]}]
  apiextensions.k8s.io/v1 CustomResourceDefinition:
    spec:
      group: acme.io
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions:
        - name: v1
          served: true
          storage: true
          additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}]
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  required: [size, mode]
                  properties:
                    size: {type: integer, minimum: 1}
                    mode: {type: string, enum: [fast, slow], default: fast}
                    port: {x-kubernetes-int-or-string: true}
                    note: {type: string, nullable: true, pattern: "^[a-z]*$"}
                    free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    tags: {type: object, additionalProperties: {type: string}}
                    parts:
                      type: array
                      items: {type: object, required: [name], properties: {name: {type: string}}}
acme.io/v1 Widget:
  spec: {size: 1, mode: slow, port: 80, note: a, free: {a: [1]}, tags: {a: b}, parts: [{name: a}]}
