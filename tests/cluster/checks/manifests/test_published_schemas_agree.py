"""Whatever the published schemas make kdoctor refuse, a real dry run refuses too."""

import json
import os
import random

import pytest

from tests.lab import fault_proxy, scenes
from tests.lab.api import ApiError
from tests.lab.valid_manifests import GONE, KINDS, changed, is_served, valid
from tests.lab.waiting import until

VALUES = [GONE, GONE, None, "", "Bad value!", "10", "1Gi", 0, 7, 2**40, 1.5, True, [], {}, [None]]
MUTATIONS = int(os.environ.get("KDOCTOR_MUTATIONS", "300"))
METADATA = {"labels": {"acme.io/a": "b"}, "annotations": {"A": "b"}, "finalizers": ["acme.io/a"]}


def paths_in(value, path=()):
    children = value.items() if isinstance(value, dict) else ()
    for step, each in enumerate(value) if isinstance(value, list) else children:
        yield (*path, step), each
        yield from paths_in(each, (*path, step))


def mutations(obj):
    for path, value in paths_in(obj):
        if path[0] not in ("apiVersion", "kind", "metadata") or path[1:2] in zip(METADATA):
            yield from ({path: each} for each in VALUES)
            if isinstance(value, dict):
                yield from ({(*path, key): "a"} for key in ("typo", "a b", "a/b/c", "A.io/b"))
    yield from ({"metadata.name": f"{name}-NAME"} for name in ("A", "a_b", "a.b", "a:b", "a" * 60))


def refusal(api, obj):
    try:
        api.request("POST", f"{api.collection(obj)}?dryRun=All&fieldValidation=Strict", obj)
    except ApiError as error:
        return str(error)
    return None


@pytest.mark.parametrize("version", ["v3", "v2"])
def test_mutated_manifests(cluster, api, with_role, proxy, version):
    scenes.ensure_namespace(api, "shop")
    api.create(valid("CustomResourceDefinition", "acme"))
    until(lambda: api.find("/openapi/v3/apis/acme.io/v1"), "the CRD to be published")
    until(lambda: "io.acme.v1.Widget" in api.find("/openapi/v2")["definitions"], "the same in v2")
    if version == "v2":
        proxy.inject(fault_proxy.status(404), "/openapi/v3.*")
    bases = [each for kind in KINDS if is_served(api, each := valid(kind, "NAME"))]
    for each in bases:
        each["metadata"] |= METADATA
    changes = [(each, change) for each in bases for change in mutations(each)]
    picked = random.Random(version).sample(changes, min(MUTATIONS, len(changes)))
    cases = [*((each, {}) for each in bases), *picked]
    texts = [
        json.dumps(changed(*each)).replace("NAME", f"case-{n}") for n, each in enumerate(cases)
    ]
    kubeconfig = cluster.write_kubeconfig("reader", cluster.tokens["limited"], proxy.server)

    gate = ("check", "manifests", "-f", "-", "--replaces", "none")
    found = with_role().json(*gate, stdin="\n---\n".join(texts), KUBECONFIG=str(kubeconfig))

    said = {
        int(each["object"]["name"].partition("case-")[2].removesuffix(".io")): each["evidence"]
        for each in found.findings(code="manifest-rejected")
    }
    refused = {n for n, text in enumerate(texts) if refusal(api, json.loads(text))}
    assert [(cases[n][0]["kind"], cases[n][1], said[n]) for n in said.keys() - refused] == []
    assert min(refused) >= len(bases)
    assert len(said) > 0.8 * len(refused)
    assert not found.findings(code="manifest-untested", severity="warning")
