"""A team that may not list CRDs gets dry runs of custom objects, but none of an aggregated API."""

from dataclasses import replace

import pytest

from kdoctor.engine.confinement import FallingBack
from kdoctor.model.options import Options
from kdoctor.model.queries import Answer, DryRun, OpenApi
from kdoctor.model.refs import ObjectRef
from kdoctor.operations import DeleteObject
from kdoctor.resources.crds import CRDS
from kdoctor.resources.openapi import OBJECT_META, definitions_in
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster

KIND = {"group": "acme.io", "version": "v1", "kind": "Widget"}
PATCHES = ["application/apply-patch+yaml", "application/merge-patch+json"]


def v2(patches=PATCHES, parameter="dryRun", spec=None):
    properties = {"metadata": {"$ref": f"#/definitions/{OBJECT_META}"}, "spec": spec or {}}
    patch = {"consumes": patches, "parameters": [{"name": parameter}]}
    return {
        "paths": {"/widget": {"patch": patch | {"x-kubernetes-group-version-kind": KIND}}},
        "definitions": {
            "Widget": {"properties": properties, "x-kubernetes-group-version-kind": [KIND]}
        },
    }


class Publishing(FakeCluster):
    """It has no OpenAPI v3, and answers a dry run with whether it would have been sent."""

    def __init__(self, document):
        super().__init__(objects.widget("shop/a"))
        self._published = Answer(definitions_in(document)) if document else Answer(reason="timeout")

    def fetch(self, snapshot, queries):
        (query,) = queries
        if isinstance(query, OpenApi):
            return {query.key: Answer() if query.api_version else self._published}
        return {query.key: Answer(snapshot.discovery.of(query.change.target).honours_dry_run)}


SERVERS = {
    "a CRD": (v2(), True),
    "strategic merge": (v2([*PATCHES, "application/strategic-merge-patch+json"]), False),
    "no dryRun": (v2(parameter="pretty"), False),
    "Go types": (v2(spec={"$ref": "#/definitions/WidgetSpec"}), False),
    "unread": (None, False),
}


@pytest.mark.parametrize(("document", "is_sent"), SERVERS.values(), ids=SERVERS)
def test_only_what_is_published_as_a_crd_gets_a_dry_run(document, is_sent):
    source = FallingBack(Publishing(document), ["shop"])
    snapshot = replace(source.open(Options()), answers={CRDS.key: Answer(reason="forbidden")})
    query = DryRun(DeleteObject(ObjectRef("acme.io", "Widget", "shop", "a")))
    assert source.fetch(snapshot, [query])[query.key].value == is_sent
