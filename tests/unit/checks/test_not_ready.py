"""`why` on objects that are not ready, with statuses in the words of real controllers."""

import pytest

from kdoctor.commands.why import why
from kdoctor.model.queries import Answer, DryRun
from kdoctor.model.refusal import DryRunResult
from kdoctor.model.report import Gate
from kdoctor.output.lines import laid_out
from kdoctor.output.why import why_lines
from tests.lab import objects
from tests.lab.fake_cluster import REGISTRY, FakeCluster, ago, operator, options_of, with_uid
from tests.lab.objects import manifest, rule

_SERVED = [
    objects.secret("other/other"),
    objects.config_map("other/other"),
    manifest("v1", "ServiceAccount", "other/other"),
    manifest("storage.k8s.io/v1", "StorageClass", "standard", provisioner="disk.acme.io"),
]
READY = {"conditions": [{"type": "Ready", "status": "True"}]}
NODE = manifest("v1", "Node", "n1", status=READY)
OPERATOR = operator("acme-operator", rule(["acme.io"]))


def ask(argument, *cluster, forbidden=()):
    source = FakeCluster(*cluster, *_SERVED, forbidden=forbidden)
    subject, report = why(source, REGISTRY, options_of(namespace="shop"), argument)
    assert not [each for each in report.unread if each.reason == "crashed"], report.unread
    return subject, report


def finding(argument, *cluster, **more):
    _, report = ask(argument, *cluster, **more)
    return next((each for each in report.findings if each.code == "not-ready"), None)


def conditions(**statuses):
    """Each is `Status`, or `Status: message`."""
    parts = ((name, *said.partition(": ")) for name, said in statuses.items())
    return [{"type": name, "status": status, "message": text} for name, status, _, text in parts]


def pod(state, phase="Pending", owners=(), status=None, container=None, **spec):
    main = {"name": "main", "image": "shop/web:2", **(container or {})}
    status = {
        "phase": phase,
        "conditions": conditions(PodScheduled="True", Ready="False"),
        "containerStatuses": [{"name": "main", "state": state}],
        **(status or {}),
    }
    spec = {"nodeName": "n1", "containers": [main], **spec}
    meta = {"labels": {"app": "web"}, "creationTimestamp": ago(minutes=10)}
    return with_uid(objects.pod("shop/web", spec, status=status, owners=owners, metadata=meta))


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def event(about, reason, message, kind="Warning", minutes=1):
    involved = {"kind": about["kind"], **about["metadata"]}
    fields = {"type": kind, "reason": reason, "message": message}
    fields["lastTimestamp"] = ago(minutes=minutes)
    return manifest("v1", "Event", f"shop/{reason}", involvedObject=involved, **fields)


def with_event(about, reason, message, kind="Warning"):
    return [about, event(about, reason, message, kind)]


def unscheduled(**spec):
    refused = {"conditions": conditions(PodScheduled="False: 0/1 nodes are available")}
    return pod({}, nodeName="", status=refused, **spec)


def with_claim(unplaced, phase, annotations=None, **spec):
    unplaced["spec"]["volumes"] = [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
    claim = objects.claim("shop/data", status={"phase": phase})
    claim["metadata"]["annotations"] = annotations or {}
    return [unplaced, claim | {"spec": spec}]


def pulling():
    late = pod(CREATING)
    failed = event(late, "FailedAttachVolume", "Multi-Attach error", minutes=3)
    return [*with_event(late, "Pulling", "Pulling image", "Normal"), failed]


def mounting(owners=(), **source):
    mounts = {"volumeMounts": [{"name": "v"}]}
    return pod(CREATING, owners=owners, container=mounts, volumes=[{"name": "v", **source}])


def reading(**source):
    env = {"env": [{"name": "DB", "valueFrom": source}]}
    return pod(waiting("CreateContainerConfigError", "as the kubelet says"), container=env)


def widget(status=None, path="shop/a", kind="Widget", generation=1, **more):
    more |= {"status": status} if status else {}
    return with_uid(objects.widget(path, kind, metadata={"generation": generation}, **more))


def failing(message, **more):
    return widget({"conditions": conditions(Ready=f"False: {message}")}, **more)


def part_of(owner, replicas=1, **meta):
    """A StatefulSet whose pod lacks a Secret."""
    own = with_uid(objects.deployment("shop/db", replicas, kind="StatefulSet"))
    own["metadata"] |= meta or {"ownerReferences": [objects.owner_reference(owner)]}
    return [owner, own, mounting([own], secret={"secretName": "tls"})]


CREATING, RUNNING = waiting("ContainerCreating"), {"running": {"startedAt": ago(minutes=9)}}
NO_TLS = 'MountVolume.SetUp failed for volume "v" : secret "tls" not found'
IN_A_ZONE = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}
PODS = {
    "is still pulling its image": pulling(),
    "has no node yet: an autoscaler is adding one": with_event(
        unscheduled(), "TriggeredScaleUp", "pod triggered scale-up", "Normal"
    ),
    "shop/data needs a node with zone In (a)": [
        *with_claim(unscheduled(), "Bound", volumeName="disk"),
        objects.volume(nodeAffinity={"required": {"nodeSelectorTerms": [IN_A_ZONE]}}),
    ],
    "its provisioner csi.acme.io has not made one, and no CSIDriver": [
        *with_claim(
            pod({}, nodeName="", status={"conditions": []}),
            "Pending",
            {"volume.kubernetes.io/storage-provisioner": "csi.acme.io"},
            storageClassName="standard",
        ),
        manifest("storage.k8s.io/v1", "CSIDriver", "other.acme.io"),
    ],
    "Secret shop/tls does not exist": [mounting(secret={"secretName": "tls"})],
    "ConfigMap shop/ca does not exist": [
        mounting(projected={"sources": [{"configMap": {"name": "ca"}}]})
    ],
    "ServiceAccount shop/default does not exist": [
        mounting(projected={"sources": [{"serviceAccountToken": {}}]})
    ],
    "Secret shop/db has no key url": [
        reading(secretKeyRef={"name": "db", "key": "url"}),
        objects.secret("shop/db"),
    ],
    'CreateContainerConfigError "as the kubelet says"': [
        reading(secretKeyRef={"name": "db", "key": "url", "optional": True})
    ],
    "is still creating its containers after 10m": [
        *with_event(mounting(secret={"secretName": "tls"}), "FailedMount", NO_TLS),
        objects.secret("shop/tls"),
    ],
    "Multi-Attach error": [
        *with_event(late := pod(CREATING), "FailedMount", "Unable to attach or mount volumes"),
        event(late, "FailedAttachVolume", "Multi-Attach error", minutes=5),
    ],
    'its image shop/web:2 cannot be pulled: ImagePullBackOff "manifest unknown"': with_event(
        pod(waiting("ImagePullBackOff", 'Back-off pulling image "shop/web:2"')),
        "Failed",
        'Failed to pull image "shop/web:2": rpc error: code = NotFound desc = manifest unknown',
    ),
    "its pull secret login does not exist": [
        pod(waiting("ErrImagePull", "401"), imagePullSecrets=[{"name": "login"}])
    ],
    "its init container migrate has not finished after 9m": [
        pod(
            waiting("PodInitializing"),
            initContainers=[{"name": "migrate"}],
            status={"initContainerStatuses": [{"name": "migrate", "state": RUNNING}]},
        )
    ],
    'main fails its readiness probe: "statuscode: 503"': with_event(
        pod(RUNNING, "Running"), "Unhealthy", "Readiness probe failed: statuscode: 503"
    ),
    "its container main has finished, but proxy still runs": [
        pod(
            RUNNING,
            "Running",
            status={
                "containerStatuses": [
                    {"name": "main", "state": {"terminated": {"exitCode": 0}}},
                    {"name": "proxy", "ready": True, "state": RUNNING},
                ]
            },
        )
    ],
    "its readiness gate lb.acme.io/ready is not met": [
        pod(
            RUNNING,
            "Running",
            readinessGates=[{"conditionType": "lb.acme.io/ready"}],
            status={"containerStatuses": [{"name": "main", "ready": True, "state": RUNNING}]},
        )
    ],
    'was evicted: "The node was low on memory."': [
        pod(
            {"terminated": {"exitCode": 137}},
            "Failed",
            status={"reason": "Evicted", "message": "The node was low on memory."},
        )
    ],
    "its node n2 has stopped reporting": [
        pod(RUNNING, "Running", nodeName="n2"),
        manifest("v1", "Node", "n2", status={"conditions": conditions(Ready="Unknown: silent")}),
    ],
    "the scheduler batch has not looked at it": [
        pod({}, nodeName="", schedulerName="batch", status={"conditions": []})
    ],
    "scheduling gate quota": [pod({}, nodeName="", schedulingGates=[{"name": "quota"}])],
    "because ExternalSecret shop/web is not ready": [
        mounting(secret={"secretName": "tls"}),
        failing("denied", path="shop/web", kind="ExternalSecret", spec={"target": {"name": "tls"}}),
        *OPERATOR,
    ],
    "Certificate shop/web is not ready": [
        mounting(secret={"secretName": "tls"}),
        failing(
            "the order failed", path="shop/web", kind="Certificate", spec={"secretName": "tls"}
        ),
        *OPERATOR,
    ],
}


@pytest.mark.parametrize("cause", PODS)
def test_a_pod(cause):
    _, report = ask("pod/web", NODE, *PODS[cause])
    assert cause in report.findings[0].message
    assert report.next_command.startswith("kubectl ")


@pytest.mark.parametrize("subject", ["pod/web", "statefulset/web"])
def test_a_crash_loop_comes_before_the_deletion(subject):
    web = with_uid(objects.deployment("shop/web", kind="StatefulSet"))
    looping = pod(waiting("CrashLoopBackOff"), "Running", [web])
    ended = {"terminated": {"exitCode": 1}}
    looping["status"]["containerStatuses"][0] |= {"restartCount": 9, "lastState": ended}
    looping["logs"] = {"main previous": "panic: no database is set"}
    _, report = ask(subject, NODE, web, looping)
    assert "crashes with" in report.findings[0].message
    assert "no database is set" in report.findings[0].message


def test_what_cannot_be_read_is_not_called_missing():
    scene = with_event(mounting(secret={"secretName": "tls"}), "FailedMount", NO_TLS)
    found = finding("pod/web", *scene, forbidden=["secrets"])
    assert "its Warning Event FailedMount says" in found.message


def needing(ref, message="it waits for the issuer"):
    return failing(message, spec=ref)


ISSUER = {"issuerRef": {"kind": "Issuer", "name": "ca"}}
BAD_ISSUER = failing("its key has expired", path="shop/ca", kind="Issuer")
WIDGETS = {
    'its condition Ready says "the licence ended"': [failing("the licence ended")],
    'its status.reason says "got 404"': [widget({"state": "pending", "reason": "got 404"})],
    'its condition Failed says "the upgrade broke"': [
        widget(
            {
                "conditions": conditions(
                    Ready="False: rollback succeeded", Failed="True: the upgrade broke"
                )
            }
        )
    ],
    "it is Provisioning": [widget({"phase": "Provisioning"})],
    "it is NotRunning": [widget({"phase": "NotRunning"})],
    "it is Unsuccessful": [widget({"phase": "Unsuccessful"})],
    "is not ready: it is Degraded": [widget({"health": {"status": "Degraded"}})],
    "its status.ready is false": [widget({"ready": False})],
    "its condition NotReady": [widget({"conditions": conditions(NotReady="True")})],
    "reports a failure: its condition Synced": [
        widget({"conditions": conditions(Ready="True", Synced="False: denied")})
    ],
    'its status.lastError says "no quota"': [widget({"lastError": "no quota"})],
    "has not reported on it since its last change": [
        widget(READY | {"observedGeneration": 1}, generation=2)
    ],
    "it is paused by spec.suspend": [failing("stale", spec={"suspend": True})],
    "because StatefulSet shop/db cannot start: Secret shop/tls": part_of(failing("not up")),
    "StatefulSet shop/db cannot start": part_of(failing("not up"), labels={"acme.io/widget": "a"}),
    "Secret shop/tls does not exist": part_of(widget()),
    'because Issuer shop/ca is not ready: its condition Ready says "its key has expired"': [
        needing(ISSUER),
        BAD_ISSUER,
    ],
    'says "the disk is full"': [needing(ISSUER, "the disk is full"), BAD_ISSUER],
    "because Secret shop/login does not exist": [
        needing({"passwordSecretKeyRef": {"name": "login"}}, 'cannot read "login"')
    ],
    'says "Secret tls does not exist yet"': [
        needing({"secretName": "tls"}, "Secret tls does not exist yet")
    ],
    "because Widget shop/b is not ready": [
        needing({"dependsOn": [{"name": "b"}]}, "dependency shop/b is not ready"),
        failing(
            "dependency shop/a is not ready", path="shop/b", spec={"dependsOn": [{"name": "a"}]}
        ),
    ],
}


@pytest.mark.parametrize("cause", WIDGETS)
def test_a_custom_object(cause):
    assert cause in finding("widget/a", NODE, *WIDGETS[cause], *OPERATOR).message


def crd(**version):
    definition = objects.crd()
    definition["spec"]["versions"][0] |= version
    return definition | {"status": {"conditions": conditions(Established="True")}}


HAS_STATUS = {"subresources": {"status": {}}}
SHOWS_STATUS = {"additionalPrinterColumns": [{"jsonPath": ".status.phase"}]}


def test_an_object_that_its_operator_has_never_looked_at():
    stopped = operator("acme-operator", rule(["acme.io"]), ready=False)
    stopped[0]["spec"]["replicas"] = 0
    down = finding("widget/a", widget(), crd(**HAS_STATUS), *stopped)
    assert "because its operator Deployment ops/acme-operator is scaled to zero" in down.message
    assert "--replicas=1" in down.advice[0].command
    assert "it has no operator" in finding("widget/a", widget(), crd(**SHOWS_STATUS)).message
    assert not finding("widget/a", widget() | {"status": {}}, crd(**SHOWS_STATUS), *OPERATOR)
    silent = finding("widget/a", widget(), widget(READY, "shop/b"), crd(**HAS_STATUS), *OPERATOR)
    assert "it has no status" in silent.message
    assert "kubectl logs deployment/acme-operator" in silent.advice[0].command


@pytest.mark.parametrize(
    "status",
    [
        None,
        READY,
        {"conditions": [{"type": "ScalingActive", "status": "False", "reason": "ScalingDisabled"}]},
        {"phase": "Running", "lastError": "of long ago"},
        {"phase": "Succeeded", "conditions": conditions(Ready="False")},
        {"conditions": conditions(Ready="True", Active="False", Reconciling="True")},
        {"conditions": conditions(UpdateAvailable="False", NotReady="False", NoError="True")},
        {"conditions": "text", "phase": 3, "ready": "1/1", "observedGeneration": "7f9c"},
    ],
)
def test_a_custom_object_that_is_in_order(status):
    _, report = ask("widget/a", widget(status), crd(**HAS_STATUS), *OPERATOR)
    assert [each for each in report.findings if each.check == "controllers"] == []
    assert Gate("warning").exit_code(report) == 0


def test_a_node_that_has_stopped_reporting():
    node = manifest("v1", "Node", "n2", status={"conditions": conditions(Ready="Unknown: silent")})
    found = finding("node/n2", node)
    assert (found.severity, 'says "silent"' in found.message) == ("error", True)


def test_a_node_and_a_service_lead_to_what_stops_all_pods():
    taint = {"key": "net.acme.io/agent-not-ready", "effect": "NoSchedule"}
    web = with_uid(objects.deployment("shop/web", kind="StatefulSet"))
    scene = NODE | {"spec": {"taints": [taint]}}, web, objects.service("shop/web")
    for subject in ("node/n1", "service/web"):
        _, report = ask(subject, *scene, unscheduled(owners=[web]))
        assert "taint-not-lifted" in [each.code for each in report.findings]


def served(target=8080):
    service = objects.service("shop/web")
    service["spec"]["ports"][0]["targetPort"] = target
    labels = {"labels": {"kubernetes.io/service-name": "web"}}
    endpoints = manifest(
        "discovery.k8s.io/v1", "EndpointSlice", "shop/web", metadata=labels, endpoints=[{}]
    )
    return [service, endpoints, pod(RUNNING, container={"ports": [{"containerPort": 8080}]})]


def ingress(service="web", port=443, address=True, **spec):
    wanted = {"name": port} if isinstance(port, str) else {"number": port}
    path = {"backend": {"service": {"name": service, "port": wanted}}}
    status = {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}] if address else []}}
    spec["rules"] = [{"http": {"paths": [path]}}]
    return manifest("networking.k8s.io/v1", "Ingress", "shop/web", spec=spec, status=status)


@pytest.mark.parametrize(
    ("given", "severity", "cause"),
    [
        (ingress("api"), "error", "Service shop/api does not exist"),
        (ingress(port=80), "error", "has no port 80, only 443 (https)"),
        (ingress(address=False, ingressClassName="x"), "error", "IngressClass x does not exist"),
        (ingress(tls=[{"secretName": "tls"}]), "error", "Secret shop/tls does not exist"),
        (ingress(address=False), "warning", "it names no IngressClass"),
        (ingress(port="https", ingressClassName="x"), None, ""),
        (ingress("redirect", "use-annotation"), None, ""),
    ],
)
def test_an_ingress(given, severity, cause):
    classes = manifest("networking.k8s.io/v1", "IngressClass", "other")
    found = finding("ingress/web", given, classes, *served())
    assert (found and found.severity) == severity and cause in (found.message if found else "")


def ingress_controller(log="", ready=True, instance="router"):
    """With the IngressClass x and the webhook own.acme.io."""
    labels = {"app.kubernetes.io/name": "router", "app.kubernetes.io/instance": "router"}
    made = operator("router", rule(["networking.k8s.io"], ["ingresses"]), ready=ready)
    made[0]["spec"]["replicas"] = int(ready)
    template = made[0]["spec"]["template"]["metadata"]
    template["labels"] = template["labels"] | labels
    spec = {"nodeName": "n1", "containers": [{"name": "main"}], "serviceAccountName": "router"}
    running = objects.pod("ops/router-1", spec, status=READY, metadata=template)
    hooks = (
        objects.webhook(f"{name}.acme.io", objects.client_config(backend), ["networking.k8s.io"])
        for name, backend in (("own", "ops/router"), ("policy", "ops/policy"))
    )
    of_class = {"labels": labels | {"app.kubernetes.io/instance": instance}}
    return [
        *made,
        *([running | {"logs": {"main": log}}] if ready else []),
        objects.service("ops/router"),
        objects.webhook_configuration("hooks", *hooks),
        manifest("networking.k8s.io/v1", "IngressClass", "x", metadata=of_class),
    ]


ERROR = "E0101 00:00:00.000000       1 store.go:9] "


@pytest.mark.parametrize(
    ("controller", "denier", "severity", "says"),
    [
        ({}, "", None, ""),
        ({}, "own", "warning", 'its controller rejects it as it is: "too risky"'),
        ({}, "policy", None, ""),
        ({"ready": False}, "", "error", "Deployment ops/router is scaled to zero"),
        ({"log": f'{ERROR}"bad path" ingress="shop/web"'}, "", "info", 'logs "bad path"'),
        ({"log": f'{ERROR}"bad ingress" ingress="shop/api"'}, "", None, ""),
        ({"log": f"{ERROR}an ingress is too risky"}, "", "info", "perhaps about another Ingress"),
        ({"log": f"{ERROR}upstream timed out, server: ingress.acme.io"}, "", None, ""),
        ({"log": f"{ERROR}error retrieving resource lock ops/ingress-nginx-leader"}, "", None, ""),
        ({"log": f"{ERROR}an ingress is too risky", "instance": "other"}, "own", None, ""),
    ],
)
def test_an_ingress_that_only_its_controller_objects_to(
    monkeypatch, controller, denier, severity, says
):
    denial = f'admission webhook "{denier}.acme.io" denied the request: too risky'
    trial = DryRunResult("refused", denial, 400) if denier else DryRunResult("accepted")
    answer = FakeCluster._answer

    def with_dry_runs(self, query):
        is_a_patch = isinstance(query, DryRun) and query.change.request[0] == "merge-patch"
        return Answer(trial) if is_a_patch else answer(self, query)

    monkeypatch.setattr(FakeCluster, "_answer", with_dry_runs)
    cluster = ingress(ingressClassName="x"), *served(), *ingress_controller(**controller)
    found = finding("ingress/web", *cluster)
    assert (found and found.severity) == severity and says in (found.message if found else "")


def test_a_service_that_selects_only_a_finished_job_does_not_blame_kubernetes():
    done = {"conditions": conditions(Complete="True")}
    job = with_uid(manifest("batch/v1", "Job", "shop/migrate", status=done))
    found = finding("service/web", objects.service("shop/web"), job, pod({}, "Succeeded", [job]))
    assert "matches only the pods of Job shop/migrate" in found.message


def test_a_service_whose_port_no_pod_declares():
    found = finding("service/web", *served(80))
    assert found.severity == "warning" and "its pods declare only 8080" in found.message


def test_a_cron_job_is_judged_by_its_latest_job():
    cron = with_uid(manifest("batch/v1", "CronJob", "shop/nightly", spec={}))

    def job(name, days, **state):
        meta, status = {"creationTimestamp": ago(days=days)}, {"conditions": conditions(**state)}
        return manifest(
            "batch/v1", "Job", f"shop/{name}", metadata=meta, owners=[cron], status=status
        )

    failed = job("nightly-2", 2, Failed="True: Job was active longer than specified deadline")
    assert "Job shop/nightly-2 has failed" in finding("cronjob/nightly", cron, failed).message
    assert not finding("cronjob/nightly", cron, failed, job("nightly-3", 1, Complete="True"))

    done, skipped = (
        job("nightly-3", 1, Complete="True"),
        event(cron, "JobAlreadyActive", "prior execution is running", "Normal"),
    )
    assert not finding("cronjob/nightly", cron, done, skipped)
    hung = done | {"status": {"active": 1}}
    assert "prior execution" in finding("cronjob/nightly", cron, hung, skipped).message
    refused = event(cron, "FailedCreate", "exceeded quota: jobs")
    assert "cannot create a Job" in finding("cronjob/nightly", cron, done, refused).message


def test_a_route_is_as_ready_as_its_service():
    spec = {"rules": [{"backendRefs": [{"kind": "Service", "name": "web"}]}]}
    status = {"parents": [{"conditions": conditions(Accepted="True")}]}
    route = manifest(
        "gateway.networking.k8s.io/v1", "HTTPRoute", "shop/r", spec=spec, status=status
    )
    assert not finding("httproute/r", route, *served())
    assert "has no ready endpoint" in finding("httproute/r", route, served()[0]).message


def test_an_application_that_is_healthy_and_cannot_be_synced():
    status = {
        "health": {"status": "Healthy"},
        "operationState": {"phase": "Failed", "message": "no"},
    }
    _, report = ask(
        "application/a", manifest("argoproj.io/v1alpha1", "Application", "shop/a", status=status)
    )
    assert report.findings[0].message == 'Application shop/a reports SyncFailed: "no".'


@pytest.mark.parametrize(
    ("class_name", "severity", "cause"),
    [
        ("fast", "error", "StorageClass fast does not exist"),
        ("standard", "error", "its provisioner disk.acme.io has not made one"),
        (None, "error", "it got no default StorageClass"),
        ("late", "info", "only when a pod that uses it is scheduled"),
    ],
)
def test_a_claim(class_name, severity, cause):
    claim = objects.claim("shop/data", status={"phase": "Pending"})
    claim["spec"]["storageClassName"] = class_name
    late = manifest(
        "storage.k8s.io/v1", "StorageClass", "late", volumeBindingMode="WaitForFirstConsumer"
    )
    found = finding("persistentvolumeclaim/data", claim, late)
    assert (found.severity, cause in found.message) == (severity, True)


def test_a_workload_that_was_stopped_is_no_alarm_but_is_a_cause():
    scene = objects.deployment("shop/web", 0), objects.service("shop/web")
    assert finding("deployment/web", *scene).severity == "info"
    found = finding("service/web", *scene)
    assert (found.severity, found.details["chain"][-1]) == ("error", "Deployment shop/web")


def test_the_answer_leads_with_the_cause_and_fits_the_screen():
    subject, report = ask("widget/a", NODE, *part_of(failing("not up")), *OPERATOR)
    rows = [margin + text for margin, text, _ in laid_out([*why_lines(subject, report)], 80)]
    assert rows[3].startswith("ERROR Widget shop/a is not ready, because StatefulSet shop/db")
    assert "Widget shop/a is not ready. Nothing" in "\n".join(rows)
    assert len(rows) <= 24


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        ('pods "db-0" is forbidden: exceeded quota: cpu', "a ResourceQuota forbids it"),
        (
            'error looking up service account shop/db: serviceaccount "db" not found',
            "ServiceAccount shop/db does not exist",
        ),
        ('admission webhook "a.acme.io" denied the request: no', 'a.acme.io denies it: "no"'),
        (
            'Internal error occurred: failed calling webhook "a.acme.io": EOF',
            "because Service ops/guard does not exist",
        ),
    ],
)
def test_a_workload_that_cannot_create_a_pod(refusal, cause):
    db = objects.deployment("shop/db", kind="StatefulSet")
    said = f"create Pod db-0 in StatefulSet db failed error: {refusal}"
    hook = objects.webhook("a.acme.io", objects.client_config("ops/guard"))
    scene = *with_event(db, "FailedCreate", said), objects.webhook_configuration("acme", hook)
    assert cause in finding("statefulset/db", *scene).message


@pytest.mark.parametrize(("holder", "is_its_own"), [("web-old", True), ("backup-1", False)])
def test_a_rollout_that_waits_for_its_own_volume(holder, is_its_own):
    new, old = pod(CREATING), pod({"running": {}}, "Running", status=READY)
    old["metadata"] |= {"name": "web-old", "labels": {"app": "web", "pod-template-hash": "1"}}
    web = objects.deployment("shop/web")
    said = f'Multi-Attach error for volume "pvc-1" Volume is already used by pod(s) {holder}'
    found = finding("deployment/web", web, old, NODE, *with_event(new, "FailedAttachVolume", said))
    assert ('"maxSurge": 0' in found.advice[0].command) == is_its_own


@pytest.mark.parametrize(
    ("made", "cure"), [([], "it reads: Widget"), ([widget()], "controller reports")]
)
def test_a_load_balancer_whose_controller_has_no_configuration(made, cure):
    service = with_uid(objects.service("shop/web"))
    service["spec"] |= {"type": "LoadBalancer", "selector": {}}
    labels = {"labels": {"kubernetes.io/service-name": "web"}}
    endpoints = manifest(
        "discovery.k8s.io/v1", "EndpointSlice", "shop/web", metadata=labels, endpoints=[{}]
    )
    assigner = operator("pools", rule([""], ["services/status"]), rule(["acme.io"]))
    crd = objects.crd() | {"status": {"conditions": conditions(Established="True")}}
    said = with_event(service, "AllocationFailed", "no available IPs")
    found = finding("service/web", *said, endpoints, *assigner, crd, *made)
    assert cure in found.advice[0].summary
