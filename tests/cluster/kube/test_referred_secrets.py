"""Text about an object loses the values of the Secrets that the object refers to."""

import json
from pathlib import Path

from tests.cluster.kube.test_redaction import guard
from tests.conftest import AT_ONCE
from tests.lab import charts, objects, scenes
from tests.lab import fault_proxy as faults


def saved(cli, *flags):
    cli("snapshot", "saved.json", *flags)
    return Path("saved.json").read_text()


def test_an_event_about_a_secret_loses_its_values_or_is_not_quoted(api, proxy, proxied):
    scenes.ensure_namespace(api, "shop")
    scenes.install_crd(api)
    scenes.install_operator(api, groups=("acme.io", ""))
    held = api.create(objects.secret("shop/login", "plumcake", finalizers=["acme.io/revoke"]))
    gone = api.create(objects.secret("shop/old", "plumpie"))
    rotated = api.create(objects.secret("shop/new", "plumjam", finalizers=["acme.io/revoke"]))
    scenes.warn(api, gone, "cannot revoke plumpie")
    scenes.warn(api, rotated, "cannot revoke plumjam")
    api.patch(rotated, {"stringData": {"password": "another"}})
    api.delete(held, gone, rotated)
    meta = api.get(held)["metadata"]
    about = {key: meta[key] for key in ("namespace", "name", "uid", "resourceVersion")}
    about |= {"apiVersion": "v1", "kind": "Secret"}  # as client-go's recorder refers to it
    scenes.warn(api, held, "cannot revoke plumcake upstream", involvedObject=about)

    assert "cannot revoke <redacted> upstream" in proxied("check", *AT_ONCE).text
    text = saved(proxied)
    assert "plum" not in text
    assert "cannot revoke <redacted> upstream" in text
    again = proxied("check", "--snapshot", "saved.json", *AT_ONCE)
    assert "cannot revoke <redacted> upstream" in again.text

    # As an older kdoctor saved it.
    older = text.replace("revoke <redacted>", "revoke plumcake").replace("kdoctor.io/vetted", "a")
    Path("saved.json").write_text(older)
    assert "plum" not in proxied("check", "--snapshot", "saved.json", *AT_ONCE).text

    proxy.inject(faults.status(403), ".*/secrets/login")  # as for a role that may only list
    assert "cannot revoke <redacted> upstream" in proxied("check", *AT_ONCE).text
    proxy.inject(faults.status(403), lambda r: "name=login" in r.query.get("fieldSelector", ""))
    blind = proxied.json("check", *AT_ONCE)
    assert blind.report["complete"]
    assert "revoke <redacted>" not in blind.text
    assert "plum" not in blind.text + saved(proxied)


def test_status_events_and_last_words_lose_the_secrets_of_their_object(
    api, proxy, proxied, with_role
):
    operator = scenes.install_operator(api)
    home, template = operator["metadata"]["namespace"], operator["spec"]["template"]
    container = {"name": "main", "image": "main", "envFrom": [{"secretRef": {"name": "cloud"}}]}
    spec = template["spec"] | {"containers": [container]}
    pod = objects.pod(f"{home}/acme-operator-5d8f7-x7k2p", spec, metadata=template["metadata"])
    ended = {"terminated": {"exitCode": 1, "message": "cloud refuses plumcloud"}}
    crashed = {"name": "main", "image": "main", "imageID": "", "ready": False, "restartCount": 7}
    gate = {"type": "acme.io/gate", "status": "False", "message": "gate refuses plumcloud"}

    failing = {"type": "Ready", "status": "False", "message": "tried plumnear, plumfar, plumowned"}
    widget = scenes.live_widget(
        api,
        spec={
            "login": "near",
            "tls": {"secretName": "missing"},
            "adminSecret": "typed-in",
            "far": {"namespace": home, "name": "far"},
        },
    )
    api.patch(widget, {"status": {"conditions": [failing]}})
    api.create(objects.secret(f"{home}/cloud", "plumcloud"))
    api.create(objects.secret(f"{home}/far", "plumfar"))
    api.create(objects.secret("shop/near", "postgres://app:plumnear@db/shop"))
    api.create(objects.secret("shop/generated", "plumowned", owners=[widget]))
    api.create(objects.secret("shop/unrelated"))
    scenes.warn(api, widget, "cannot delete as plumnear")
    api.delete(widget)

    reader = with_role()
    text = reader("check", *AT_ONCE).text + saved(reader)
    assert "plum" not in text
    assert "tried <redacted>, <redacted>, <redacted>" in text
    assert "cannot delete as <redacted>" in text

    proxied("why", "widget/a", "-n", "shop")
    asked = json.dumps([request.path for request in proxy.log])
    assert "/secrets/near" in asked
    assert "unrelated" not in asked
    assert "typed-in" not in asked  # it may be a password, and the server logs what it is asked
    for unreadable in (".*/secrets/near", ".*/secrets"):
        proxy.inject(faults.status(403), unreadable)
        assert "cannot delete as" in proxied("check", *AT_ONCE).text
    proxy.heal()
    proxied("why", "widget/a", "-n", "shop", "--exclude", "secrets")
    assert not [request for request in proxy.log if "/secrets" in request.path]

    api.set_status(
        api.create(pod), containerStatuses=[crashed | {"state": ended}], conditions=[gate]
    )
    api.set_status(operator, replicas=1, readyReplicas=0)
    text = reader("check", *AT_ONCE).text + saved(reader)
    assert "plum" not in text
    assert "cloud refuses <redacted>" in text


def test_a_refusal_loses_the_secrets_that_the_manifest_refers_to(cluster, api, proxy, proxied):
    guarded = {"labels": {"guarded": "true"}}
    login = api.create(objects.secret("default/login", "plumcake", metadata=guarded))
    guard(cluster, api, "plumcake is too weak", refusing=login)
    pod = objects.pod("default/a", {"imagePullSecrets": [{"name": "login"}]})
    api.create(pod)
    pod["metadata"] |= guarded
    found = proxied.json("check", "manifests", "-f", "-", stdin=charts.as_yaml(pod))
    assert "<redacted> is too weak" in found.finding(code="manifest-rejected")["evidence"][0]

    proxy.inject(faults.status(403), lambda r: r.method == "GET" and "/secrets/login" in r.path)
    changed = charts.as_yaml(objects.secret("login", "another", metadata=guarded))
    found = proxied.json("check", "manifests", "-f", "-", stdin=changed)
    assert "webhook guard.acme.io" in found.finding(code="manifest-rejected")["message"]
    assert "plum" not in found.text
