"""`why` on objects that are not ready, with statuses in the words of real controllers."""

import pytest

from kdoctor.commands.why import why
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


def event(about, reason, message):
    involved = {"kind": about["kind"], **about["metadata"]}
    fields = {"type": "Warning", "reason": reason, "message": message}
    return manifest("v1", "Event", f"shop/{reason}", involvedObject=involved, **fields)


def with_event(about, reason, message):
    return [about, event(about, reason, message)]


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
PODS = {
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
    "Multi-Attach error": with_event(pod(CREATING), "FailedAttachVolume", "Multi-Attach error"),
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
    "it is Provisioning": [widget({"phase": "Provisioning"})],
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
