"""The requests that an exemption lets pass, as data, as CEL and in words."""

import json
import re
from datetime import datetime

from msgspec import Struct

from kdoctor.model.shapes import Entry
from kdoctor.model.words import count, some

_TYPE = 'request.resource.resource + "." + request.resource.group'
_DELETED = "has(oldObject.metadata.deletionTimestamp)"
_CREATED = "timestamp(oldObject.metadata.creationTimestamp) <= timestamp"
_TIME = "%Y-%m-%dT%H:%M:%S%z"
_REQUESTS = {"UPDATE": "updates of", "DELETE": "deletions of", "": "all requests for"}


class Passage(Struct, frozen=True, omit_defaults=True):
    """A request passes if it meets every field that is set."""

    verb: str = ""
    types: tuple[str, ...] = ()  # each `plural.group`
    namespaces: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    uids: tuple[str, ...] = ()
    only_deleted: bool = False  # objects that have a deletionTimestamp
    created_by: datetime | None = None  # so that what takes their place is guarded again

    def covers(self, entry: Entry) -> bool:
        """For an object of one of its types."""
        meta = entry.metadata
        home = meta.name if entry.ref.is_namespace else meta.namespace
        lists = ((home, self.namespaces), (meta.name, self.names), (meta.uid, self.uids))
        created = meta.creation_timestamp
        return (
            all(value in allowed for value, allowed in lists if allowed)
            and not (self.only_deleted and meta.deletion_timestamp is None)
            and not (self.created_by and created and created > self.created_by)
        )

    @property
    def expression(self) -> str:
        """For a match condition. It never reads `request.name`, which a collection delete lacks."""
        tests = [f'request.operation == "{self.verb}"']
        if self.types:
            dotted = [name if "." in name else f"{name}." for name in self.types]
            tests.append(f"{_TYPE} in {json.dumps(dotted)}")
        if self.namespaces:
            tests += [
                "has(request.namespace)",
                f"request.namespace in {json.dumps(self.namespaces)}",
            ]
        if self.uids:
            tests.append(f"oldObject.metadata.uid in {json.dumps(self.uids)}")
        if self.only_deleted:
            tests.append(_DELETED)
        if self.created_by:
            tests.append(f'{_CREATED}("{self.created_by.isoformat()}")')
        return f"!({' && '.join(tests)})"

    @classmethod
    def parse(cls, expression: str) -> "Passage":
        """An expression of this release or an earlier one. Raises ValueError."""

        def values(left: str) -> tuple[str, ...]:
            found = re.search(
                rf'(?:\(|&& ){re.escape(left)}(?: in | == |\()(\[.*?\]|".*?")', expression
            )
            value = json.loads(found[1]) if found else []
            return (value,) if isinstance(value, str) else tuple(map(str, value))

        (verb,), created = values("request.operation"), values(_CREATED)
        one_type = ".".join(values("request.resource.resource") + values("request.resource.group"))
        return cls(
            verb,
            tuple(name.rstrip(".") for name in (*values(_TYPE), one_type) if name),
            values("request.namespace"),
            values("request.name"),
            values("oldObject.metadata.uid"),
            _DELETED in expression,
            datetime.strptime(created[0], _TIME) if created else None,
        )

    def __str__(self) -> str:
        """Such as `deletions of configmaps in the namespace shop`."""
        words = [_REQUESTS.get(self.verb, "requests for")]
        if self.uids:
            return f"{words[0]} {count(len(self.uids), 'object')} ({_all(self.types)})"
        words.append(_all(self.types) or "objects of any type")
        if self.names:
            words.append(f"named {_all(self.names)}")
        if self.only_deleted:
            words.append("that are being deleted")
        if self.namespaces:
            plural = "s" if len(self.namespaces) > 1 else ""
            words.append(f"in the namespace{plural} {_all(self.namespaces)}")
        return " ".join(words)


def _all(names: tuple[str, ...]) -> str:
    return some(names, 10)
