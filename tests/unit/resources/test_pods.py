import pytest

from kdoctor.model.shapes import KubeObject, Metadata, to_shape
from kdoctor.resources.placement import Terms
from kdoctor.resources.pods import Container, PodSpec


@pytest.mark.parametrize("registry", ["", "example.com/", "mirror:5000/", "localhost/"])
@pytest.mark.parametrize("version", ["", ":1.2", ":1.2@sha256:ab"])
def test_an_image_is_known_whatever_its_registry(registry, version):
    spec = PodSpec(containers=(Container(f"{registry}acme/operator{version}"),))
    assert spec.images == ("acme/operator",)


def test_an_empty_term_of_an_affinity_matches_no_node():
    pinned = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    terms = to_shape({"nodeSelectorTerms": [{}, pinned]}, Terms)
    assert [name for name in "ab" if terms.allows(KubeObject(Metadata(name)))] == ["a"]
