healthy:
  cluster:
    APIService v1.stats.acme.io: {service: ops/stats}
    Backend ops/stats:
  expect: {}

its Service is gone:
  cluster:
    APIService v1.stats.acme.io: &not-found
      service: ops/stats
      status: {conditions: [{type: Available, status: "False", reason: ServiceNotFound}]}
  refused: &unavailable
    stats.acme.io/v1: [503, service unavailable]
  expect: {apiservice-service-gone: error}

its Service is now in another namespace:
  cluster:
    APIService v1.stats.acme.io: *not-found
    Backend monitoring/stats:
  refused: *unavailable
  expect: {apiservice-service-moved: error}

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
  expect: {apiservice-version-dropped: error}

its workload has no ready replica:
  cluster:
    APIService v1.stats.acme.io:
      service: ops/stats
      status: {conditions: [{type: Available, status: "False", reason: MissingEndpoints}]}
    Service ops/stats:
    Deployment ops/stats: {status: {readyReplicas: 0}}
  refused: *unavailable
  expect: {apiservice-backend-down: error}

its Service has another port:
  cluster:
    APIService v1.stats.acme.io:
      service: ops/stats
      status: {conditions: [{type: Available, status: "False", reason: ServicePortError}]}
    Backend ops/stats: {spec: {ports: [{port: 8443}]}}
  refused: *unavailable
  expect: {apiservice-wrong-port: error}

available, but its certificate is not trusted:
  cluster:
    APIService v1.stats.acme.io: {service: ops/stats}
    Backend ops/stats:
  refused:
    stats.acme.io/v1:
      - 503
      - "error trying to reach service: x509: certificate signed by unknown authority"
  expect: {apiservice-bad-certificate: error}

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
  expect: {apiservice-unreachable: error}

the backend answers, but discovery has not caught up:
  cluster:
    APIService v1.stats.acme.io: {service: ops/stats}
    Backend ops/stats:
  failing: [stats.acme.io/v1]
  expect: {apiservice-stale-discovery: error}
