"""Signals: a changed annotation makes an object's controller look at it again."""

from kdoctor.model.operations import Json, Operation, Write


class Requeue(Operation, frozen=True):
    """Change an annotation, so that a controller that is backing off looks again now."""

    leaves_a_trace = False

    @property
    def summary(self) -> str:
        return f"Annotate the {self.target.kind.lower()}, so that its controller tries again now"

    def write(self, current: Json) -> Write:
        annotations = {"kdoctor.io/requeued-from": current["metadata"]["resourceVersion"]}
        return _annotation(self, current, annotations)


class ToggleAnnotation(Requeue, frozen=True):
    """Add an annotation, or take it off again."""

    on: bool

    def write(self, current: Json) -> Write:
        return _annotation(self, current, {"kdoctor.io/recheck": "true" if self.on else None})


def _annotation(operation: Operation, current: Json, annotations: Json) -> Write:
    metadata = {"uid": current["metadata"]["uid"], "annotations": annotations}
    return Write("merge-patch", operation.target, {"metadata": metadata})
