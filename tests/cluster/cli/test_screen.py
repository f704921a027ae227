"""The last screen of a report, on a cluster with many faults."""

import base64
import gzip
import json
from pathlib import Path

from tests.conftest import AT_ONCE
from tests.lab import objects, operator_pods, scenes
from tests.lab.backend import Backend
from tests.lab.formats import valid
from tests.lab.screen import agreeing, last_screen, next_words, rows
from tests.lab.waiting import until

MARIADB = "k8s.mariadb.com"


def lose_a_node(api):
    node = api.create(objects.manifest("v1", "Node", "node-c"))
    api.set_status(node, conditions=[{"type": "Ready", "status": "Unknown"}])
    spec = {"nodeName": "node-c", "terminationGracePeriodSeconds": 1}
    api.delete(api.create(objects.pod("shop/pg-0", spec)))


def interrupt_an_upgrade(api):
    for version, status in ((1, "deployed"), (2, "pending-upgrade")):
        release = {
            "name": "ingress-nginx",
            "namespace": "shop",
            "version": version,
            "info": {"status": status, "last_deployed": "2020-01-01T00:00:00Z"},
            "chart": {"metadata": {"name": "ingress-nginx", "version": "4.4.2"}},
        }
        stored = base64.b64encode(gzip.compress(json.dumps(release).encode())).decode()
        labels = {"owner": "helm", "name": "ingress-nginx", "status": status}
        record = objects.manifest(
            "v1",
            "Secret",
            f"shop/sh.helm.release.v1.ingress-nginx.v{version}",
            metadata={"labels": labels | {"version": str(version)}},
            type="helm.sh/release.v1",
            stringData={"release": stored},
        )
        api.create(record)


def stop_an_operator_and_the_metrics(api):
    scenes.install_crd(api, "Database", MARIADB)
    scenes.install_operator(api, "mariadb-operator", [MARIADB], ready=False)
    team = api.create(objects.namespace("team-b"))
    finalizers = [f"database.{MARIADB}/finalizer"]
    databases = [
        api.create(objects.widget(path, "Database", f"{MARIADB}/v1", finalizers=finalizers))
        for path in ("team-b/orders", "team-b/users")
    ]
    api.create(objects.service("kube-system/metrics-server"))
    api.create(objects.deployment("kube-system/metrics-server"))
    config = objects.client_config("kube-system/metrics-server")
    scenes.register_api(api, "metrics.k8s.io", config, "MissingEndpoints EndpointsNotFound")
    api.delete(*databases, team)


def crash_the_pod_webhook(api):
    killed = operator_pods.container("kyverno", crashing=True, reason="OOMKilled", exitCode=137)
    operator_pods.run_operator(api, killed, name="kyverno", node="node-c", rules=())
    api.create(objects.service("ops/kyverno"))
    config = objects.client_config("ops/kyverno")
    hook = objects.webhook("validate.kyverno.svc-fail", config, [""], ["pods"], ["CREATE"])
    scenes.install_webhooks(api, "kyverno-resource-validating-webhook-cfg", hook)


def install_webhooks_that_no_dry_run_reaches(cluster):
    """As CloudNativePG's: the schema refuses kdoctor's object before they are asked."""
    backend = cluster.cleanup.enter_context(Backend(cluster, "default/cnpg"))
    never = {"type": "object", "x-kubernetes-validations": [{"rule": "false"}]}
    scenes.install_crd(cluster.api, "Backup", "cnpg.io", schema=never)
    scenes.install_operator(cluster.api, "cnpg", ["cnpg.io"])
    hooks = [
        objects.webhook(f"v{name}.cnpg.io", backend.config, ["cnpg.io"], operations=["CREATE"])
        for name in ("backup", "cluster", "pooler", "scheduledbackup")
    ]
    scenes.install_webhooks(cluster.api, "cnpg-validating-webhook-configuration", *hooks)


def test_five_faults_at_once(cluster, api, kdoctor):
    scenes.ensure_namespace(api, "shop")
    install_webhooks_that_no_dry_run_reaches(cluster)
    for kind in ("IngressRoute", "Middleware"):
        scenes.install_crd(api, kind, "traefik.io")
    lose_a_node(api)
    interrupt_an_upgrade(api)
    stop_an_operator_and_the_metrics(api)
    crash_the_pod_webhook(api)

    reports = ("--report", "json=r.json", "--report", "junit=r.xml", "--report", "text=r.txt")
    out = agreeing(kdoctor, "check", *AT_ONCE, *reports)
    screen = last_screen(out)
    causes = ["OOMKilled", "metrics-server has no ready endpoint", "node-c is", "pending-upgrade"]
    places = [screen.index(each, screen.index("Summary")) for each in causes]
    assert places == sorted(places)
    assert places[1] < screen.index("Database team-b/orders") < places[3]
    assert "back to Fail. Next: kubectl patch validatingwebhookconfiguration/kyverno" in screen
    assert len([row for row in rows(out) if row.startswith("info") or "traefik" in row]) == 1
    assert sum(row.startswith("Not tested: 1 Validating") for row in rows(out)) == 1
    assert "kdoctor-dry-run" not in out

    report = valid(json.loads(Path("r.json").read_text()))
    assert len([e for e in report["untested"] if "cnpg.io" in e["message"]]) == 4
    assert "OOMKilled" in Path("r.xml").read_text()
    assert "Summary for the context lab:\nERROR " in Path("r.txt").read_text()


def test_fix_finalizers_leads_to_all_that_a_deleted_namespace_has_left(api, kdoctor):
    groups, labels = ["keda.sh"], {"labels": {"app.kubernetes.io/part-of": "keda"}}
    namespace = api.create(objects.namespace("keda"))
    used, unused = (scenes.install_crd(api, kind, *groups) for kind in ("Scaler", "ScaledJob"))
    role = api.create(objects.cluster_role("keda-operator", objects.rule(groups)))
    binding = api.create(objects.binding("keda-operator", "keda/keda-operator"))
    api.patch(role, {"metadata": labels})
    api.create(objects.deployment("keda/keda-operator", serviceAccountName="keda-operator"))
    api.create(objects.service("keda/keda"))
    scaler = api.create(
        objects.widget("default/web", "Scaler", "keda.sh/v1", finalizers=["finalizer.keda.sh"])
    )
    config = objects.client_config("keda/keda")
    hook = objects.webhook("vscaler.kb.io", config, groups, failurePolicy="Ignore")
    hooks = scenes.install_webhooks(api, "keda-admission", hook)
    metrics = scenes.register_api(
        api, "external.metrics.k8s.io", config, "MissingEndpoints EndpointsNotFound"
    )
    api.delete(namespace)
    scenes.await_availability(api, metrics, "ServiceNotFound")
    until(lambda: not api.get(objects.deployment("keda/keda-operator")), "the operator to go")
    scenes.await_condition(api, namespace, "NamespaceDeletionDiscoveryFailure", "True")
    left = [namespace, metrics, hooks, unused, role, binding]

    out = kdoctor("fix", "finalizers", "--yes", *AT_ONCE, COLUMNS="80").out
    assert all(map(api.get, left))
    assert api.finalizers(scaler)
    for told in ("external.metrics.k8s.io", "vscaler.kb.io", "left over from keda", "default/web"):
        assert told in last_screen(out)
    for _ in range(3):
        if words := next_words(out):
            out = kdoctor(*words, "--yes").out
    assert next_words(out) is None  # since --yes would do no more
    _, _, command = out.partition("To repair the rest, at a prompt: kdoctor ")
    out = agreeing(kdoctor, *command.split())
    assert next_words(out) is None
    assert [each for each in left if api.get(each)] == []
    assert (api.finalizers(scaler), bool(api.get(used))) == ([], True)  # data is for a person
    assert "kubectl delete crd/scalers.keda.sh" in out
    assert "changes made. Not done: 1 change left to do by hand." in last_screen(out)
    assert kdoctor.json("check", *AT_ONCE).alarms == []
