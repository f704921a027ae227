import json
from pathlib import Path

import yaml

from tests.conftest import ROOT
from tests.e2e import target
from tests.e2e.cluster import PATIENCE
from tests.lab import objects
from tests.lab.formats import metrics
from tests.lab.scenes import CLEANUP


def install(cluster):
    """The example under the test's name, and with no run but those that the test starts."""
    text = (ROOT / "examples/cronjob.yaml").read_text()
    _, account, role, binding, cron_job = yaml.safe_load_all(text)
    for each in account, cron_job:
        each["metadata"]["namespace"] = cluster.name
    binding["subjects"][0]["namespace"] = cluster.name
    role["metadata"]["name"] = binding["metadata"]["name"] = cluster.name
    binding["roleRef"]["name"] = cluster.name
    cron_job["spec"]["suspend"] = True
    pod = cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    pod["containers"][0] |= {"image": target.IMAGE, "imagePullPolicy": "IfNotPresent"}
    for each in account, role, binding, cron_job:
        cluster.create(each)
    return pod


def start_pushgateway(cluster, like):
    """Returns its address."""
    program = (Path(__file__).parent / "scene/pushgateway.py").read_text()
    container = like["containers"][0] | {
        "command": ["python", "-u", "-c", program],
        "readinessProbe": {"tcpSocket": {"port": 9091}, "periodSeconds": 1},
    }
    cluster.create(objects.pod(f"{cluster.name}/pushgateway", like | {"containers": [container]}))
    cluster.kubectl("wait", "pod/pushgateway", "--for=condition=Ready", f"--timeout={PATIENCE}s")
    return cluster.get("pod/pushgateway")["status"]["podIP"]


def test_the_log_the_exit_code_and_the_metrics_are_of_one_run(cluster):
    address = start_pushgateway(cluster, like=install(cluster))

    def run(job, url):
        cluster.kubectl("set", "env", "cronjob/kdoctor", f"PUSH_URL={url}")
        cluster.kubectl("create", "job", job, "--from=cronjob/kdoctor")
        code, message = cluster.ending_of(job)
        log = cluster.kubectl("logs", f"job/{job}")
        print(log)
        assert (log.count("Checked by kdoctor"), "Traceback" in log) == (1, False)
        return code, message or log

    code, said = run("healthy", f"http://{address}:9091/metrics/job/kdoctor")
    assert (code, "No problems found" in said) == (0, True)

    code, said = run("unheard", f"http://{address}:9092/metrics/job/kdoctor")
    assert (code, "the push to PUSH_URL" in said.splitlines()[-1]) == (4, True)

    cluster.install_crd()
    cluster.widget("stuck", finalizers=[CLEANUP])
    cluster.kubectl("delete", "widgets.acme.io/stuck", "--wait=false")
    code, said = run("broken", f"http://{address}:9091/metrics/job/kdoctor")
    assert (code, "whose controller is gone" in said) == (1, True)

    pushes = cluster.kubectl("logs", "pod/pushgateway").splitlines()
    healthy, broken = (metrics(json.loads(each)) for each in pushes)
    assert healthy["kdoctor_complete", "in-cluster"] == 1
    errors = [[key[3] for key in each if key[-1] == "error"] for each in (healthy, broken)]
    assert errors == [[], ["finalizer-controller-gone"]]
