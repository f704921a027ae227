import re
import subprocess
import threading
from contextlib import contextmanager
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from tests.conftest import KDOCTOR, ROOT, Cli
from tests.lab import objects, scenes
from tests.lab.formats import metrics
from tests.lab.pod import in_pod, service_account, terminating_pod
from tests.lab.scenes import CLEANUP
from tests.lab.waiting import until

EXAMPLES = ROOT / "examples"
CHART = EXAMPLES / "chart"
INSTALL = ("install", "acme", CHART, "--set", "gate.wait=0s,cleanup.stuckAfter=0s")


def documents(text):
    return list(filter(None, yaml.safe_load_all(text)))


def of_kind(kind, manifests):
    return [each for each in manifests if each["kind"] == kind]


@pytest.fixture
def run_pod(cluster, api, offline):
    """Does a kubelet's work: runs a pod template's command with its service account mounted."""

    def run(template, owner, **variables):
        home, labels = owner["metadata"]["namespace"], {"labels": template["metadata"]["labels"]}
        pod = objects.pod(f"{home}/run", template["spec"], metadata=labels, owners=[owner])
        ready = [{"type": "Ready", "status": "True"}]
        api.set_status(api.create(pod), phase="Running", conditions=ready)
        account = template["spec"]["serviceAccountName"]
        token = cluster.run("kubectl", "create", "token", account, "-n", home).stdout.strip()
        kubeconfig = cluster.write_kubeconfig("pod", token)
        can_list = ("kubectl", "--kubeconfig", kubeconfig, "auth", "can-i", "list", "pods")
        until(lambda: cluster.run(*can_list, check=False).returncode == 0, "the pod's role")
        (container,) = template["spec"]["containers"]
        assert container["terminationMessagePolicy"] == "FallbackToLogsOnError"
        variables = {each["name"]: each["value"] for each in container["env"]} | variables
        variables.pop("KDOCTOR_STATE_DIR", None)  # no volume is mounted
        pod_like = in_pod(cluster, service_account(cluster, token, home))
        variables["PATH"] = f"{Path(KDOCTOR).parent}:{offline.environment['PATH']}"
        command = [*pod_like, *container.get("command", ["kdoctor"])]
        result = Cli(offline.environment | variables, command)(*container["args"])
        api.delete(pod, gracePeriodSeconds=0)
        return result

    return run


@pytest.fixture
def helm(cluster, api, run_pod):
    """Runs Helm in `ops`, and the Job of its hook. Gives Helm's exit code and kdoctor's result."""
    restricted = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    api.create(objects.namespace("ops", metadata=restricted))

    def run(*arguments, hook):
        def new_job():
            job = api.get(objects.manifest("batch/v1", "Job", f"ops/acme-{hook}"))
            return job and not job["status"] and job

        with started(["helm", *arguments, "-n", "ops"], cluster.environment) as process:
            job = until(new_job, "the hook's Job")
            result = run_pod(job["spec"]["template"], job)
            finish(api, job, succeeded=result.code == 0)
            return process.wait(120), result

    return run


@contextmanager
def started(command, environment):
    with subprocess.Popen(command, env=environment) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(api, job, succeeded):
    """What the Job controller would write."""
    now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    names = ("SuccessCriteriaMet", "Complete") if succeeded else ("FailureTarget", "Failed")
    conditions = [{"type": name, "status": "True", "lastTransitionTime": now} for name in names]
    outcome = {"succeeded": 1, "completionTime": now} if succeeded else {"failed": 1}
    api.set_status(job, startTime=now, conditions=conditions, **outcome)


def hook_roles(api):
    roles = (objects.cluster_role(f"ops-acme-{hook}") for hook in ("gate", "cleanup"))
    return list(filter(api.get, roles))


def test_the_server_accepts_the_chart(cluster, kdoctor):
    claim = ("--set", "cleanup.backupClaim=backups,cleanup.catalogue[0].name=a")
    rendered = cluster.run("helm", "template", "acme", CHART, *claim).stdout
    cluster.run("kubectl", "create", "--dry-run=server", "-f", "-", stdin=rendered)
    pods = [job["spec"]["template"]["spec"] for job in of_kind("Job", documents(rendered))]
    assert {"name": "state", "persistentVolumeClaim": {"claimName": "backups"}} in [
        volume for pod in pods for volume in pod["volumes"]
    ]
    assert len(pods) == 2
    assert "KDOCTOR_BACKUP_NAMESPACE" not in rendered
    (printed,) = documents(kdoctor("rbac").out)
    _, cleanup, gate = (each["rules"] for each in of_kind("ClusterRole", documents(rendered)))
    assert cleanup[:-1] == printed["rules"]
    (narrowed,) = documents(kdoctor("rbac", "--exclude=secrets", "--exclude=pods/log").out)
    core, _, *others = narrowed["rules"]
    assert gate[1:] == [core, *others]
    assert {"acme.io", "apps"} <= set(gate[0]["apiGroups"])
    assert {"", "*"}.isdisjoint(gate[0]["apiGroups"])


@pytest.mark.parametrize("value", ["cleanup.finalizers", "gate.crds"])
def test_a_hook_must_name_what_it_is_about(cluster, value):
    rendered = cluster.run("helm", "template", CHART, "--set", f"{value}=null", check=False)
    assert rendered.returncode != 0
    assert re.search(f"{value} .*must name", rendered.stderr)


def test_the_gate_stops_an_install_over_a_terminating_crd(cluster, api, helm):
    widget = scenes.live_widget(api)
    api.delete(objects.crd())
    api.wait_terminating(widget)
    operator = objects.deployment("ops/acme-operator")

    code, gate = helm(*INSTALL, hook="gate")
    assert (code, gate.code, api.get(operator), hook_roles(api)) == (1, 1, None, [])
    assert "whose controller is gone" in gate.text
    assert "Not read" not in gate.text

    code, gate = helm("upgrade", "--install", *INSTALL[1:], hook="gate")
    assert (code, gate.code, api.get(operator)) == (1, 1, None)

    cluster.run("helm", "upgrade", "--install", *INSTALL[1:], "--set=gate.enabled=false", "-n=ops")
    assert api.get(operator)


def test_the_gate_can_be_overridden(cluster, api):
    cluster.run("helm", *INSTALL, "--set", "gate.enabled=false")
    assert api.get(objects.deployment("default/acme-operator"))


def test_install_and_uninstall(api, helm):
    scenes.install_crd(api)
    code, gate = helm(*INSTALL, hook="gate")
    assert (code, gate.code, hook_roles(api)) == (0, 0, [])

    scenes.make_ready(api, objects.deployment("ops/acme-operator"))
    stuck = scenes.stuck_widget(api)
    live = objects.widget("shop/live", finalizers=[CLEANUP, "vault.dev/backup"], spec={"size": 1})
    api.create(live, manager="kopf")
    pod = terminating_pod(api, "acme-operator")
    anothers = scenes.stuck_widget(api, "shop/anothers", ["vault.dev/backup"])

    code, cleanup = helm("uninstall", "acme", hook="cleanup")
    assert (code, cleanup.code, hook_roles(api)) == (0, 0, []), cleanup.text
    assert not api.get(stuck)
    assert api.finalizers(live) == api.finalizers(anothers) == ["vault.dev/backup"]
    assert api.get(pod)
    assert "ServiceAccount ops/acme-cleanup" not in cleanup.text
    copy, *_ = api.request("GET", "/api/v1/secrets?labelSelector=kdoctor-run")["items"]
    assert f"Copied to: Secret ops/{copy['metadata']['name']}" in cleanup.text


def test_uninstall_with_nothing_to_clean_up(cluster, helm):
    cluster.run("helm", *INSTALL, "--set", "gate.enabled=false", "-n", "ops")
    code, cleanup = helm("uninstall", "acme", hook="cleanup")
    assert (code, cleanup.code) == (0, 0)
    assert "nothing for fix to do" in cleanup.text


@pytest.mark.parametrize(("labelled", "verdict"), [(True, "gone"), (False, "running")])
def test_the_label_keeps_the_hook_from_being_taken_for_the_operator(
    cluster, api, kdoctor, labelled, verdict
):
    only = ("--show-only", "templates/cleanup.yaml", "--set", "kdoctor.image=example.com/mirrored")
    hook = documents(cluster.run("helm", "template", "acme", CHART, *only).stdout)
    *_, job = map(api.create, hook)
    template = job["spec"]["template"]
    metadata = {"labels": template["metadata"]["labels"] if labelled else {}}
    pod = api.create(objects.pod("default/hook", template["spec"], metadata=metadata, owners=[job]))
    api.set_status(pod, phase="Running", conditions=[{"type": "Ready", "status": "True"}])
    scenes.stuck_widget(api)
    assert kdoctor.json("check").finding(kind="Widget")["details"]["controller"] == verdict


@pytest.fixture
def pushgateway():
    """Its URL, and the samples of each push."""
    pushes = []

    class Handler(BaseHTTPRequestHandler):
        def do_PUT(self):
            pushes.append(metrics(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.send_response(400 if self.path.endswith("refused") else 200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/metrics/job/kdoctor", pushes
        server.shutdown()


def test_the_cron_job(cluster, api, kdoctor, run_pod, pushgateway):
    file = EXAMPLES / "cronjob.yaml"
    namespace, *_, cron_job = manifests = documents(file.read_text())
    assert of_kind("ClusterRole", manifests) == documents(kdoctor("rbac").out)
    api.create(namespace)
    assert (
        cluster.run("kubectl", "apply", "--server-side", "--dry-run=server", "-f", file).stderr
        == ""
    )
    cluster.run("kubectl", "apply", "-f", file)
    template = cron_job["spec"]["jobTemplate"]["spec"]["template"]

    url, pushes = pushgateway
    assert run_pod(template, api.get(cron_job), PUSH_URL=url).code == 0
    scenes.stuck_widget(api)
    found = run_pod(template, api.get(cron_job), PUSH_URL=url)
    assert found.code == 1
    assert "whose controller is gone" in found.text
    assert found.text.count("Checked by kdoctor") == 1
    unheard = run_pod(template, api.get(cron_job), PUSH_URL=f"{url}/refused")
    assert (unheard.code, "the push to PUSH_URL" in unheard.err) == (4, True)
    healthy, broken, _ = pushes
    assert healthy["kdoctor_complete", "in-cluster"] == 1
    assert [key[0] for key in broken.keys() - healthy.keys()] == ["kdoctor_findings"] * 2
    alerted_on = set(re.findall(r"kdoctor_\w+", (EXAMPLES / "alerts.yaml").read_text()))
    assert alerted_on == {key[0] for key in broken}
