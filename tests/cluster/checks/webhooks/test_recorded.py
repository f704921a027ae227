"""Webhooks that do not answer, as seen by a role that may make no dry run."""

from tests.lab import objects, scenes
from tests.lab.api import ApiError
from tests.lab.backend import Backend
from tests.lab.certificates import issue
from tests.lab.waiting import until
from tests.lab.workloads import Workloads


def on_pods(api, backend, home, stage="Validating"):
    """The server's counters outlast a test, so each has names of its own."""
    only = {"matchLabels": {"kubernetes.io/metadata.name": home}}
    hook = objects.webhook(
        f"{home}.recorded.io", backend.config, [""], ["pods"], ["CREATE"], namespaceSelector=only
    )
    scenes.ensure_namespace(api, home)
    return scenes.install_webhooks(api, home, hook | {"timeoutSeconds": 3}, stage=stage)


def is_refused(api, home):
    try:
        api.request("POST", f"/api/v1/namespaces/{home}/pods?dryRun=All", objects.pod(f"{home}/x"))
    except ApiError:
        return True
    return False


def serve(cluster, name, **more):
    """Without a selector, the controllers leave its endpoints alone."""
    scenes.ensure_namespace(cluster.api, "ops")
    backend = cluster.cleanup.enter_context(Backend(cluster, f"ops/{name}", **more))
    cluster.api.patch(backend.service, {"spec": {"selector": None}})
    return backend


def test_failures_are_found_until_they_are_mended(cluster, api, kdoctor, with_role):
    reader, stranger = with_role(), issue("stranger")
    slow, idle = serve(cluster, "slow"), serve(cluster, "idle")
    untrusted = serve(cluster, "untrusted", signer=stranger)
    workloads = cluster.cleanup.enter_context(Workloads(cluster))
    slow.respond = idle.respond = slow.hang
    on_pods(api, slow, "slow", "Mutating")
    on_pods(api, idle, "idle")
    configuration = on_pods(api, untrusted, "untrusted")
    until(lambda: is_refused(api, "untrusted"), "the last webhook to take effect")
    until(lambda: is_refused(api, "slow") and is_refused(api, "idle"), "the others")
    apps = [api.create(objects.deployment(f"{home}/web")) for home in ("slow", "untrusted")]
    until(lambda: all(api.condition(each, "ReplicaFailure") for each in apps), "refusals")

    result = reader.json("check", "webhooks")
    assert result.code == 1
    timeout = result.finding(code="webhook-unreachable", name="slow", severity="error")
    assert "context deadline exceeded" in timeout["evidence"][0]
    assert "Deployment slow/web" in timeout["evidence"][1]
    tls = result.finding(code="webhook-bad-certificate", name="untrusted", severity="error")
    assert "x509: certificate signed by unknown authority" in tls["evidence"][0]
    assert result.finding(code="webhook-unreachable", name="idle", severity="warning")

    slow.respond = idle.respond = None
    (hook,) = api.get(configuration)["webhooks"]
    hook["clientConfig"]["caBundle"] = stranger.bundle
    api.patch(configuration, {"webhooks": [hook]})
    until(lambda: not is_refused(api, "untrusted"), "the new CA to take effect")
    assert not kdoctor.json("check", "webhooks").alarms  # its dry runs get through
    until(lambda: all(map(workloads.pods, apps)), "the controllers to try again")
    assert not reader.json("check", "webhooks").alarms
