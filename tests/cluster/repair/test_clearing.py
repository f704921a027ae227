"""`fix --finalizer NAME --include-live`, as a chart's cleanup hook runs it."""

import base64
import gzip
import json
import os
import subprocess
from pathlib import Path

from tests.conftest import AT_ONCE, HARMLESS, KDOCTOR
from tests.lab import objects, scenes
from tests.lab.pod import terminating_pod
from tests.lab.scenes import CLEANUP

CLEAR = ("fix", "finalizers", "--yes", "--include-live", "--finalizer", CLEANUP)
HOOK = (*CLEAR, *HARMLESS, "--uninstalled", CLEANUP, *AT_ONCE)


def test_it_fails_until_the_operator_has_really_gone(api, kdoctor):
    operator = scenes.install_operator(api)
    widget = scenes.live_widget(api)

    def why_not(*more):
        result = kdoctor(*HOOK, *more)
        assert (result.code, api.finalizers(widget)) == (1, [CLEANUP])
        return result.text.partition(f"Not done: The finalizer {CLEANUP} stays on ")[2]

    assert "Deployment ops/acme-operator is ready" in why_not()
    pod = terminating_pod(api, "acme-operator")
    api.delete(operator)
    assert "is shutting down" in why_not("--wait=0s")

    command = [KDOCTOR, *HOOK, "--wait=10m"]
    with subprocess.Popen(command, env=kdoctor.environment, stderr=subprocess.PIPE) as hook:
        assert b"Waiting for" in hook.stderr.readline()
        api.delete(pod, gracePeriodSeconds=0)
        hook.communicate(timeout=120)
    assert (hook.returncode, api.finalizers(widget)) == (0, [])


def test_backups_are_in_secrets_before_anything_is_written(api, kdoctor):
    scenes.live_widget(api, finalizers=())
    # Even compressed, the first is more than one Secret holds.
    sizes = {"b": 1_060_000, "c": 10}
    blobs = {name: base64.b64encode(os.urandom(size)).decode() for name, size in sizes.items()}
    widgets = [scenes.live_widget(api, f"shop/{k}", spec={"blob": v}) for k, v in blobs.items()]

    refused = kdoctor(*HOOK, KDOCTOR_BACKUP_NAMESPACE="ops")
    assert (refused.code, list(map(api.finalizers, widgets))) == (1, [[CLEANUP]] * 2)
    assert 'namespaces "ops" not found' in refused.text

    api.create(objects.namespace("ops"))
    assert kdoctor(*HOOK, KDOCTOR_BACKUP_NAMESPACE="ops").code == 0
    assert not any(map(api.finalizers, widgets))
    copies = api.request("GET", "/api/v1/namespaces/ops/secrets")["items"]
    assert len(copies) > 1
    joined = b"".join(base64.b64decode(each["data"]["run.tgz"]) for each in copies)
    Path("restored").mkdir()
    subprocess.run(["tar", "-xz", "--ignore-zeros", "-f-", "-Crestored"], input=joined, check=True)
    assert kdoctor("undo", "--yes", KDOCTOR_STATE_DIR=str(Path("restored").absolute())).code == 0
    assert list(map(api.finalizers, widgets)) == [[CLEANUP]] * 2


def test_no_secret_is_copied_into_another_namespace(api, kdoctor):
    stuck, live = scenes.stuck_widget(api), scenes.live_widget(api, "shop/live")
    login = api.create(objects.secret("shop/login", owners=[stuck]))
    api.create(objects.namespace("ops"))

    result = kdoctor(*HOOK, KDOCTOR_BACKUP_NAMESPACE="ops")
    assert (result.code, api.finalizers(stuck), api.finalizers(live)) == (1, [CLEANUP], [])
    assert "its backup would copy Secret shop/login into" in result.text.partition("Not done:")[2]
    (copy,) = api.request("GET", "/api/v1/namespaces/ops/secrets")["items"]
    assert login["data"]["password"].encode() not in gzip.decompress(
        base64.b64decode(copy["data"]["run.tgz"])
    )


def test_another_operators_finalizer_of_the_same_name_does_not_fail_it(api, kdoctor):
    ours = scenes.live_widget(api)
    scenes.install_crd(api, "Gadget", "other.io")
    theirs = api.create(objects.widget("shop/g", "Gadget", "other.io/v1", finalizers=[CLEANUP]))
    api.delete(theirs)
    entry = {"name": CLEANUP, "kinds": ["*.acme.io"], "risk": "bookkeeping"}
    Path("hook.yaml").write_text(json.dumps({"finalizers": [entry]}))
    code = kdoctor(*HOOK, "--config=hook.yaml").code
    assert (code, api.finalizers(ours), api.finalizers(theirs)) == (0, [], [CLEANUP])


def test_an_install_for_another_namespace_keeps_only_its_own_finalizers(api, kdoctor):
    ours, theirs = scenes.live_widget(api), scenes.live_widget(api, "ops/b")
    api.create(objects.cluster_role("acme-operator", objects.rule(["acme.io"])))
    api.create(objects.binding("acme-operator", "ops/acme-operator", "ops/acme-operator"))
    operator = objects.deployment("ops/acme-operator", serviceAccountName="acme-operator")
    scenes.make_ready(api, api.create(operator))

    assert (kdoctor(*CLEAR, *HARMLESS, *AT_ONCE).code, api.finalizers(ours)) == (1, [CLEANUP])
    assert (kdoctor(*HOOK, "-n", "shop").code, api.finalizers(ours)) == (0, [])
    assert (kdoctor(*HOOK).code, api.finalizers(theirs)) == (1, [CLEANUP])
