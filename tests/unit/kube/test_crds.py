"""The shortcut through CRDs' metadata must not fail where the plain list can be read."""

import json

import pytest

from kdoctor.kube.crds import list_crds
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import METADATA_ONLY
from kdoctor.resources.crds import CRDS
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, options_of


class Gateway:
    """A client that gets pages of whole CRDs, and an error for anything else."""

    def __init__(self, error):
        self._error = error

    def get(self, path, decode, params, accept):
        if accept == METADATA_ONLY or "limit" not in params:
            raise self._error
        head = {"kind": "CustomResourceDefinitionList", "metadata": {"resourceVersion": "1"}}
        return decode(json.dumps(head | {"items": [objects.crd()]}).encode())

    def get_split(self, path, split, *rest):
        return [self.get(path, *rest)]


def read_despite(error):
    snapshot = FakeCluster(objects.crd()).open(options_of())
    return list_crds(Gateway(error), snapshot, snapshot.discovery.named(CRDS.resource))


@pytest.mark.parametrize(("reason", "status"), [("refused", 406), ("refused", 413), ("timeout", 0)])
def test_crds_are_read_in_pages_if_their_metadata_cannot_be_had(reason, status):
    assert [each.name for each in read_despite(ApiError(reason, "no", status))] == [
        "widgets.acme.io"
    ]


def test_a_forbidden_list_is_not_tried_again():
    with pytest.raises(ApiError, match="no"):
        read_despite(ApiError("forbidden", "no", 403))
