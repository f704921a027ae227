"""Builds plain data from a parser's events, within limits and without recursion."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kdoctor.files.yaml_scalars import as_key

MAX_DEPTH = 200
MAX_VALUES = 2_000_000
MAX_ALIASED_MIB = 16

MERGE = object()  # the key `<<`

_DEPTH_WITH_LINES = 5  # enough for a List in a List, and for every setting
_PUNCTUATION = 4  # about what JSON spends on a value besides its text

KeyPath = tuple[str | int, ...]


@dataclass
class Document:
    """`value` is JSON data. What an alias repeats is shared, so do not change it in place."""

    value: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    repeated_keys: list[KeyPath] = field(default_factory=list)  # the last value has won

    def line(self, path: KeyPath = ()) -> int:
        """Where a key or an item starts, or else the nearest thing around it."""
        while path not in self.lines:
            path = path[:-1]
        return self.lines[path]


class _Anchored(NamedTuple):
    value: Any
    size: int
    height: int


@dataclass(slots=True)
class _Open:
    """A map or list whose end has not come yet."""

    value: dict[str, Any] | list[Any]
    path: KeyPath
    anchor: str | None
    size_before: int
    height: int = 1
    key: Any = None  # in a map, the key that awaits its value


class Builder:
    """Set `line`, then report what is there. Raises ValueError with a cause that quotes nothing."""

    def __init__(self) -> None:
        self.documents: list[Document] = []
        self.line = 1
        self._open: list[_Open] = []
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._size = self._aliased_size = 0

    @property
    def expects_key(self) -> bool:
        return (
            bool(self._open) and self._open[-1].key is None and type(self._open[-1].value) is dict
        )

    def scalar(self, value: object, length: int, anchor: str | None = None) -> None:
        self._size += length + _PUNCTUATION
        self._place(value)
        if anchor:
            self._anchors[anchor] = _Anchored(value, length + _PUNCTUATION, 0)

    def open(self, empty: dict[str, Any] | list[Any], anchor: str | None = None) -> None:
        self._check_depth(1)
        if self.expects_key:
            as_key(empty)
        self._open.append(_Open(empty, self._begin(), anchor, self._size))
        self._size += _PUNCTUATION

    def close(self) -> None:
        done = self._open.pop()
        if done.anchor:
            size = self._size - done.size_before
            self._anchors[done.anchor] = _Anchored(done.value, size, done.height)
        self._finish(done.value, done.height)

    def alias(self, anchor: str) -> None:
        if anchor not in self._anchors:
            raise ValueError("an alias has no anchor before it; quote a value that starts with *")
        value, size, height = self._anchors[anchor]
        self._size += size
        self._aliased_size += size
        if self._aliased_size > MAX_ALIASED_MIB * 2**20:
            raise ValueError(f"aliases expand to more than the limit of {MAX_ALIASED_MIB} MiB")
        self._check_depth(height)
        self._place(value, height)

    def _check_depth(self, more: int) -> None:
        if len(self._open) + more > MAX_DEPTH:
            raise ValueError(f"nesting is deeper than the limit of {MAX_DEPTH} levels")

    def _place(self, value: object, height: int = 0) -> None:
        if not self.expects_key:
            self._begin()
            self._finish(value, height)
        elif value is MERGE:
            self._open[-1].key = MERGE
        else:
            parent = self._open[-1]
            parent.key = as_key(value)
            if len(parent.path) < _DEPTH_WITH_LINES:
                document, path = self.documents[-1], (*parent.path, parent.key)
                if path in document.lines:
                    document.repeated_keys.append(path)
                document.lines[path] = self.line

    def _begin(self) -> KeyPath:
        """Note that a value starts here, and give its path as far as lines are kept."""
        self._values += 1
        if self._values > MAX_VALUES:
            raise ValueError(f"there are more values than the limit of {MAX_VALUES:,}")
        if not self._open:
            self._anchors.clear()
            self.documents.append(Document(lines={(): self.line}))
            return ()
        parent = self._open[-1]
        if len(parent.path) >= _DEPTH_WITH_LINES:
            return parent.path
        if isinstance(parent.value, dict):
            return (*parent.path, "<<" if parent.key is MERGE else parent.key)
        path = (*parent.path, len(parent.value))
        self.documents[-1].lines[path] = self.line
        return path

    def _finish(self, value: object, height: int) -> None:
        if not self._open:
            self.documents[-1].value = value
            return
        parent = self._open[-1]
        if height >= parent.height:
            parent.height = height + 1
        if isinstance(parent.value, list):
            parent.value.append(value)
        elif parent.key is MERGE:
            _merge(parent.value, value)
        else:
            parent.value[parent.key] = value
        parent.key = None


def _merge(target: dict[str, Any], sources: object) -> None:
    """As in kubectl, and unlike the YAML standard, `<<` overrides the keys written above it."""
    for source in reversed(sources) if isinstance(sources, list) else [sources]:
        if not isinstance(source, dict):
            raise ValueError("<< takes a map or a list of maps")
        target.update(source)
