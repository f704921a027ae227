healthy:
  cluster:
    APIService v1.stats.acme.io: {service: ops/stats}
    Backend ops/stats:
  expect: []

its Service is gone:
  cluster:
    APIService v1.stats.acme.io: &not-found
      service: ops/stats
      status: {conditions: [{type: Available, status: "False", reason: ServiceNotFound}]}
  refused: &unavailable
    stats.acme.io/v1: [503, service unavailable]
  expect:
    - [error, apiservice-service-gone, APIService v1.stats.acme.io]

its Service is now in another namespace:
  cluster:
    APIService v1.stats.acme.io: *not-found
    Backend monitoring/stats:
  refused: *unavailable
  expect:
    - [error, apiservice-service-moved, APIService v1.stats.acme.io]

the backend serves its sibling, but no longer this version:
  cluster:
    APIService v1.stats.acme.io: {service: ops/stats}
    APIService v1beta1.stats.acme.io:
      service: ops/stats
      status:
        conditions:
          - type: Available
            status: "False"
            reason: FailedDiscoveryCheck
            message: "bad status from https://stats.ops.svc:443/apis/stats.acme.io/v1beta1: 404"
    Backend ops/stats:
  refused:
    stats.acme.io/v1beta1: [503, service unavailable]
  expect:
    - [error, apiservice-version-dropped, APIService v1beta1.stats.acme.io]

its workload has no ready replica:
  cluster:
    APIService v1.stats.acme.io:
      service: ops/stats
      status: {conditions: [{type: Available, status: "False", reason: MissingEndpoints}]}
    Service ops/stats:
    Deployment ops/stats: {status: {readyReplicas: 0}}
  refused: *unavailable
  expect:
    - [error, apiservice-backend-down, APIService v1.stats.acme.io]

its Service has another port:
  cluster:
    APIService v1.stats.acme.io:
      service: ops/stats
      status: {conditions: [{type: Available, status: "False", reason: ServicePortError}]}
    Backend ops/stats: {spec: {ports: [{port: 8443}]}}
  refused: *unavailable
  expect:
    - [error, apiservice-wrong-port, APIService v1.stats.acme.io]

available, but its certificate is not trusted:
  cluster:
    APIService v1.stats.acme.io: {service: ops/stats}
    Backend ops/stats:
  refused:
    stats.acme.io/v1:
      - 503
      - "error trying to reach service: x509: certificate signed by unknown authority"
  expect:
    - [error, apiservice-bad-certificate, APIService v1.stats.acme.io]

a firewall drops the traffic:
  cluster:
    APIService v1.stats.acme.io:
      service: ops/stats
      status:
        conditions:
          - type: Available
            status: "False"
            reason: FailedDiscoveryCheck
            message: "failing or missing response: context deadline exceeded"
    Backend ops/stats:
  refused: *unavailable
  expect:
    - [error, apiservice-unreachable, APIService v1.stats.acme.io]

the backend answers, but discovery has not caught up:
  cluster:
    APIService v1.stats.acme.io: {service: ops/stats}
    Backend ops/stats:
  failing: [stats.acme.io/v1]
  expect:
    - [error, apiservice-stale-discovery, APIService v1.stats.acme.io]
