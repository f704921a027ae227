"""A verdict on a command takes in what was written just before it."""

from pathlib import Path

import pytest

from tests.conftest import Cli
from tests.lab import fault_proxy as faults
from tests.lab import objects, scenes
from tests.lab.charts import as_yaml

COMMANDS = [
    ("check manifests -f new.yaml", "manifest-stale-managed-fields"),
    ("check uninstall --uninstall old.yaml", "uninstall-destroys-data"),
    ("preflight kubectl apply -f new.yaml", "manifest-stale-managed-fields"),
    ("preflight kubectl delete -f old.yaml", "uninstall-destroys-data"),
]


@pytest.mark.parametrize(("command", "code"), COMMANDS)
def test_an_object_that_the_cache_lacks(cluster, api, proxy, proxied, command, code):
    crd = objects.crd(versions=("v1", "v2"))
    Path("old.yaml").write_text(as_yaml(crd))
    Path("new.yaml").write_text(as_yaml(objects.crd(versions=("v2",))))
    scenes.install_crd(api, versions=("v1", "v2"))
    before = api.get(crd)["metadata"]["resourceVersion"]
    proxy.inject(faults.lagging(before), faults.is_for_the_cache)
    widget = objects.widget("default/a", spec={"size": 1})
    api.collection(widget)
    cluster.run("kubectl", "apply", "--server-side", "-f", "-", stdin=as_yaml(widget))

    verb, *words = command.split()
    kdoctor = Cli(proxied.environment | {"PATH": cluster.environment["PATH"]})
    found = kdoctor(verb, "-o", "json", *words)
    assert found.findings(code=code, severity="error"), found.out
