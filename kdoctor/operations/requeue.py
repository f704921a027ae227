from kdoctor.model.operations import Json, Operation, Write


class Requeue(Operation, frozen=True):
    """Change an annotation, so that a controller that is backing off looks again now."""

    verifiable = False

    def write(self, current: Json) -> Write:
        meta = current["metadata"]
        annotations = {"kdoctor.io/requeued-from": meta["resourceVersion"]}
        patch = {"metadata": {"uid": meta["uid"], "annotations": annotations}}
        return Write("merge-patch", self.target, patch)
