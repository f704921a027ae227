"""What a snapshot file must hold to stand in for the dry runs of manifests."""

from kdoctor.checks.manifests.validation.live_comparison import SAVED_FIELDS
from kdoctor.model.queries import Answer, OpenApi
from kdoctor.model.refs import join_api_version
from kdoctor.model.snapshot import Snapshot


def read_evidence(snapshot: Snapshot) -> None:
    """An aggregated API is left out, since it may hang."""
    types = [each for each in snapshot.discovery.resources if each.built_in or each.custom]
    api_versions = {join_api_version(each.group, v) for each in types for v in each.versions}
    snapshot.need(*map(OpenApi, sorted(api_versions)), *SAVED_FIELDS.values())
    has_no_v3 = snapshot.answer(OpenApi("v1")) == Answer()
    if has_no_v3:
        snapshot.need(OpenApi())
