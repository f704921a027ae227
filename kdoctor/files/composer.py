"""PyYAML's composer, held to our limits."""

from collections.abc import Iterator
from typing import Any

import yaml
from yaml.composer import Composer

MAX_DEPTH = 200
MAX_VALUES = 2_000_000
MAX_ALIASED_MIB = 16
TOO_DEEP = f"nesting is deeper than the limit of {MAX_DEPTH} levels"
TOO_MANY = "there are more values than the limit of {:,}"

_PUNCTUATION = 4  # about what JSON spends on a value besides its text


class Fault(Exception):
    """Its cause quotes nothing."""

    def __init__(self, cause: str, where: Any) -> None:
        super().__init__(cause)
        self.line: int = where.start_mark.line + 1


class LimitedComposer(Composer, yaml.CBaseLoader):
    """libyaml parses. Its own composer has no way to let an anchor be reused, as kubectl does."""

    def __init__(self, text: str, skipped_key: str | None = None, values: int = 0) -> None:
        yaml.CBaseLoader.__init__(self, text)
        Composer.__init__(self)
        self._skipped_key, self.values = skipped_key, values
        self._depth = self._size = self._aliased = 0
        self._sizes: dict[yaml.Node | None, int] = {}  # of the anchored nodes that are complete

    def documents(self) -> Iterator[yaml.Node | None]:
        while self.check_node():
            yield self.compose_document()

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event: Any = self.peek_event()
        if self._depth == 1 and isinstance(index, yaml.Node) and index.value == self._skipped_key:
            return self._skip()
        self.values += not (index is None and isinstance(parent, yaml.MappingNode))
        if self.values > MAX_VALUES:
            raise Fault(TOO_MANY.format(MAX_VALUES), event)
        if isinstance(event, yaml.AliasEvent):
            self._count_alias(event)
            return super().compose_node(parent, index)
        if self._depth > MAX_DEPTH:
            raise Fault(TOO_DEEP, event)
        before = self._size
        self._size += len(getattr(event, "value", "")) + _PUNCTUATION
        if not event.anchor and self.check_event(yaml.ScalarEvent):  # nearly all of a large CRD
            self.get_event()
            return yaml.ScalarNode(
                event.tag or "", event.value, event.start_mark, None, event.style
            )
        self.anchors.pop(event.anchor, None)
        self._depth += 1
        node = super().compose_node(parent, index)
        node.tag = event.tag or ""  # kubectl's rules, not PyYAML's, give the rest their types
        self._depth -= 1
        if event.anchor:
            self._sizes[node] = self._size - before
        return node

    def _count_alias(self, event: yaml.AliasEvent) -> None:
        size = self._sizes.get(self.anchors.get(event.anchor or ""))
        if size is None:
            raise Fault("an alias has no anchor before it; quote a value that starts with *", event)
        self._size += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_MIB * 2**20:
            raise Fault(f"aliases expand to more than the limit of {MAX_ALIASED_MIB} MiB", event)

    def _skip(self) -> yaml.Node:
        """Of the next value, compose only what an alias further down may need."""
        depth = 0
        while True:
            event: Any = self.peek_event()
            if getattr(event, "anchor", None):
                self.compose_node(None, None)
            elif isinstance(self.get_event(), yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > MAX_DEPTH:
                raise Fault(TOO_DEEP, event)
            if not depth:
                return yaml.ScalarNode("", "", event.start_mark)
