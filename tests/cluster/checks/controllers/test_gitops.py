"""A failure that a GitOps object reports is quoted, without the values of its Secrets."""

from pathlib import Path

from tests.lab import objects, scenes


def test_a_failed_release_is_quoted_live_and_from_a_snapshot(api, kdoctor):
    group = "helm.toolkit.fluxcd.io"
    scenes.install_crd(api, "HelmRelease", group, ["v2"])
    scenes.ensure_namespace(api, "shop")
    api.create(objects.secret("shop/values", "correct-horse-battery"))
    said = "Helm upgrade failed: cannot parse correct-horse-battery as a port"
    ready = {"type": "Ready", "status": "False", "reason": "UpgradeFailed", "message": said}
    spec = {"valuesFrom": [{"kind": "Secret", "name": "values"}]}
    status = {"conditions": [ready]}
    api.create(objects.manifest(f"{group}/v2", "HelmRelease", "shop/db", spec=spec, status=status))

    live = kdoctor.json("check", "controllers", "-n", "shop")
    message = live.finding(code="gitops-failing", severity="warning")["message"]
    assert message.endswith('"Helm upgrade failed: cannot parse <redacted> as a port".')
    kdoctor("snapshot", "saved.json")
    assert "correct-horse" not in Path("saved.json").read_text()
    saved = kdoctor.json("check", "controllers", "--snapshot", "saved.json")
    assert saved.finding(code="gitops-failing")["message"] == message
