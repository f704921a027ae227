from kdoctor.model.operations import Json, Operation, Write


class ToggleAnnotation(Operation, frozen=True):
    """Add an annotation, or take it off again. Each time, the object's controller looks anew."""

    verifiable = False

    def write(self, current: Json) -> Write:
        meta, key = current["metadata"], "kdoctor.io/recheck"
        annotations = {key: None if key in (meta.get("annotations") or {}) else "true"}
        patch = {"metadata": {"uid": meta["uid"], "annotations": annotations}}
        return Write("merge-patch", self.target, patch)
