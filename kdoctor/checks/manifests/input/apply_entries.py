"""Whether a tool that kdoctor does not know applies server-side, going by `managedFields`."""

from kdoctor.checks.manifests.input.replaced import Part, existing
from kdoctor.model.field_sets import paths_in
from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest
from kdoctor.model.shapes import Metadata
from kdoctor.model.snapshot import Snapshot, derived


class _MainApplier(Digest):
    """The manager that owns most of one object's fields, if it applies server-side."""

    answer_type = str

    def of(self, objects: list[Json]) -> str:
        entries = (e for each in objects for e in each["metadata"].get("managedFields") or ())
        main: Json = max(
            (each for each in entries if not each.get("subresource")),
            key=lambda each: len([*paths_in(each.get("fieldsV1") or {})]),
            default={},
        )
        return str(main.get("manager", "")) if main.get("operation") == "Apply" else ""


def apply_managers(live: Metadata) -> set[str]:
    writers = (each for each in live.managed_fields if not each.subresource)
    return {each.manager for each in writers if each.operation == "Apply"}


@derived
def main_applier(snapshot: Snapshot, part: Part) -> str:
    """A controller may apply a few fields too, such as a CA, so one object is looked at in full."""
    for item, live in existing(snapshot, part):
        if apply_managers(live) and item.ref.kind != "Secret":
            writers = [each for each in live.managed_fields if not each.subresource]
            if len(writers) == 1:
                return writers[0].manager
            purpose, ref = "which field manager applies the manifests", item.ref
            query = _MainApplier(item.resource_name, ref.namespace, purpose, only=ref.name)
            return str(snapshot.answer(query).value or "")
    return ""
