"""Signals: a changed annotation makes an object's controller look at it again."""

from kdoctor.model.operations import Json, Operation, Write

_REQUEUED, _RECHECK = "kdoctor.io/requeued-from", "kdoctor.io/recheck"
SIGNALS = frozenset({_REQUEUED, _RECHECK})


class Requeue(Operation, frozen=True):
    """Change an annotation, so that a controller that is backing off looks again now."""

    leaves_a_trace = False

    @property
    def summary(self) -> str:
        return f"Annotate the {self.target.kind.lower()}, so that its controller tries again now"

    def write(self, current: Json) -> Write:
        annotations = {_REQUEUED: current["metadata"]["resourceVersion"]}
        return _annotation(self, current, annotations)


class ToggleAnnotation(Requeue, frozen=True):
    """Add an annotation, or take it off again, along with any that another run has left."""

    on: bool

    @property
    def summary(self) -> str:
        return super().summary if self.on else "Remove kdoctor's annotation"

    def write(self, current: Json) -> Write:
        off = dict.fromkeys(sorted(SIGNALS))
        return _annotation(self, current, {_RECHECK: "true"} if self.on else off)


def _annotation(operation: Operation, current: Json, annotations: Json) -> Write:
    metadata = {"uid": current["metadata"]["uid"], "annotations": annotations}
    return Write("merge-patch", operation.target, {"metadata": metadata})
