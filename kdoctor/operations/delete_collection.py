"""The request that empties a namespace. It is only ever sent as a dry run.

Admission is not told the object's name in a `deletecollection`, so it may answer otherwise than
for a plain `delete`.
"""

from kdoctor.model.operations import Json, Operation, Write


class CollectionDelete(Write, frozen=True):
    """Sent to the target's collection, with a field selector for the target alone."""


class DeleteWithNamespace(Operation, frozen=True):
    request = "delete", ""

    def write(self, current: Json) -> Write:
        return CollectionDelete("delete", self.target, {"propagationPolicy": "Background"})
