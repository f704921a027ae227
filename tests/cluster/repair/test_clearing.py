"""`fix --finalizer NAME --include-live`, as a chart's cleanup hook runs it."""

import base64
import io
import os
import subprocess
import tarfile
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
    # Together they are more than one Secret holds.
    blobs = {name: base64.b64encode(os.urandom(600_000)).decode() for name in "bc"}
    widgets = [scenes.live_widget(api, f"shop/{k}", spec={"blob": v}) for k, v in blobs.items()]

    refused = kdoctor(*HOOK, KDOCTOR_BACKUP_NAMESPACE="ops")
    assert (refused.code, list(map(api.finalizers, widgets))) == (1, [[CLEANUP]] * 2)
    assert 'namespaces "ops" not found' in refused.text

    api.create(objects.namespace("ops"))
    assert kdoctor(*HOOK, KDOCTOR_BACKUP_NAMESPACE="ops").code == 0
    assert not any(map(api.finalizers, widgets))
    copies = api.request("GET", "/api/v1/namespaces/ops/secrets")["items"]
    assert len(copies) > 1
    for each in copies:
        packed = io.BytesIO(base64.b64decode(each["data"]["run.tgz"]))
        with tarfile.open(fileobj=packed) as archive:
            for member in archive:
                (file := Path("restored", member.name)).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(archive.extractfile(member).read())
    assert kdoctor("undo", "--yes", KDOCTOR_STATE_DIR=str(Path("restored").absolute())).code == 0
    assert list(map(api.finalizers, widgets)) == [[CLEANUP]] * 2
