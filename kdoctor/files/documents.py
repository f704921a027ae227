"""Turns PyYAML's nodes into the data that kubectl would send, and keeps their lines."""

import base64
from collections.abc import Callable
from typing import Any

import yaml

from kdoctor.files.composer import MAX_DEPTH, TOO_DEEP, Fault
from kdoctor.files.yaml_scalars import Scalar, as_key
from kdoctor.model.json_fields import KeyPath

Resolver = Callable[[str], Scalar]

_DEPTH_WITH_LINES = 5  # enough for a List in a List, and for every setting
_TYPED_TAGS = frozenset(f"tag:yaml.org,2002:{name}" for name in ("bool", "float", "int", "null"))


class Document:
    """`value` is JSON data. `unquoted` gives unquoted scalars their meaning."""

    def __init__(self, node: yaml.Node | None, unquoted: Resolver, first_line: int = 1) -> None:
        self._unquoted, self._first_line = unquoted, first_line
        self._lines: dict[KeyPath, int] = {(): node.start_mark.line if node else 0}
        self.repeated_keys: list[KeyPath] = []  # the last value has won
        self.value: Any = self._value(node, ()) if node else None

    def line(self, path: KeyPath = ()) -> int:
        """Where a key or an item starts, or else the nearest thing around it."""
        while path not in self._lines:
            path = path[:-1]
        return self._first_line + self._lines[path]

    def _value(self, node: yaml.Node, path: KeyPath) -> Any:
        try:
            if isinstance(node, yaml.ScalarNode):
                return self._scalar(node)
            if len(path) >= MAX_DEPTH:  # by way of aliases
                raise Fault(TOO_DEEP, node)
            if isinstance(node, yaml.MappingNode):
                return self._map(node, path)
            items = enumerate(node.value)
            return [self._value(item, self._noted((*path, n), item)) for n, item in items]
        except ValueError as error:
            raise Fault(str(error), node) from None

    def _scalar(self, node: yaml.ScalarNode) -> Scalar:
        if not (node.tag or node.style) or node.tag in _TYPED_TAGS:
            return self._unquoted(node.value)
        if node.tag != "tag:yaml.org,2002:binary":
            return str(node.value)
        try:
            return base64.b64decode(node.value).decode(errors="replace")
        except ValueError:
            raise Fault("a !!binary value is not base64", node) from None

    def _map(self, node: yaml.MappingNode, path: KeyPath) -> dict[str, Any]:
        built: dict[str, Any] = {}
        for key, value in node.value:
            if key.value == "<<" and not key.style:
                # As in kubectl, and unlike the YAML standard, it overrides the keys above it.
                for source in value.value[::-1] if value.id == "sequence" else [value]:
                    if source.id != "mapping":
                        raise Fault("<< takes a map or a list of maps", value)
                    built |= self._value(source, (*path, "<<"))
            elif key.id != "scalar" or (name := self._value(key, path)) is None:
                raise Fault("a key must be a string or a number", key)
            else:
                name = as_key(name)
                if (*path, name) in self._lines and name in built:
                    self.repeated_keys.append((*path, name))
                built[name] = self._value(value, self._noted((*path, name), key))
        return built

    def _noted(self, path: KeyPath, node: yaml.Node) -> KeyPath:
        if len(path) <= _DEPTH_WITH_LINES:
            self._lines[path] = node.start_mark.line
        return path
