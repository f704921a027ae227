"""Words for what a command deletes, where nothing is known of the objects but their kinds."""

from collections.abc import Iterable

from kdoctor.model.refs import BUILT_IN_GROUPS, ObjectRef
from kdoctor.model.words import some
from kdoctor.resources.data_kinds import data_in

_WITH_IT = {"storage": "its data", "objects": "all its objects", "credentials": "its values"}
_MOST_WITH_DATA = 10


def named_with_their_data(refs: Iterable[ObjectRef]) -> str:
    """`Secret ops/a with its values, Service ops/a`. What holds data comes first."""
    refs = list(refs)
    valuable = [f"{ref} with {what}" for ref in refs if (what := _goes_with(ref))]
    plain = [ref for ref in refs if not _goes_with(ref)]
    return ", ".join(filter(None, (some(valuable, _MOST_WITH_DATA), some(plain))))


def _goes_with(ref: ObjectRef) -> str:
    if holding := data_in(ref):
        return _WITH_IT[holding]
    if ref.group not in BUILT_IN_GROUPS:
        return "what its operator manages for it"
    return "its pods, and its claims unless it retains them" if ref.kind == "StatefulSet" else ""
