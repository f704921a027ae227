"""Which keys of values mean something to a chart."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kdoctor.files.chart_archive import ChartFiles
from kdoctor.files.chart_templates import Uses, uses_in
from kdoctor.files.text import decode
from kdoctor.model.chart import ValueKey
from kdoctor.model.json_fields import items


def unknown_keys(chart: ChartFiles, keys: Iterable[ValueKey]) -> dict[ValueKey, ValueKey]:
    """Each up to the first of its steps that is unknown. In doubt, a key is known."""
    known = _Knowledge(chart)
    depths = {key: known.depth(key) for key in keys}
    return {key: key[: depth + 1] for key, depth in depths.items() if depth < len(key)}


def known_to_a_release(
    templates: dict[str, str],
    defaults: dict[str, Any],
    dependencies: list[dict[str, Any]],
    keys: Iterable[ValueKey],
) -> list[int]:
    """Their positions. A record lacks subcharts, but its `defaults` have theirs too.

    With --reuse-values they also gain the user's own keys, so they alone do not always count.
    """
    uses = uses_in(text for path, text in templates.items() if _renders_objects(path))
    read = _with_parents(uses) | {*_switches(dependencies)}

    def is_known(key: ValueKey) -> bool:
        is_used = any(key[:length] in uses.whole for length in range(1, len(key) + 1))
        may_be_read = bool(dependencies) or key[0] in uses.words
        is_listed = may_be_read and _listed_depth(defaults, key) == len(key)
        return is_used or is_listed or key in read

    return [number for number, key in enumerate(keys) if is_known(key)]


@dataclass(frozen=True)
class _Knowledge:
    chart: ChartFiles

    def depth(self, key: ValueKey) -> int:
        """How many of its steps are known."""
        depth = _listed_depth(self._defaults, key)
        if depth < len(key) and (subchart := self._subcharts.get(key[0])):
            depth = max(depth, 1 + subchart.depth(key[1:]) if key[1:] else 1)
        if depth < len(key) and key[0] == "global":
            depth = max([depth, *(each.depth(key) for each in self._subcharts.values())])
        return max(depth, self._used_depth(key)) if depth < len(key) else depth

    def _used_depth(self, key: ValueKey) -> int:
        whole, lengths = self._uses.whole, range(len(key), 0, -1)
        if any(key[:length] in whole for length in lengths) or key[0] in self._absent:
            return len(key)
        if () in whole and {*key[:2]} <= self._uses.words:  # as in `dig "a" "b" "" .Values`
            return len(key)
        return next((length for length in lengths if key[:length] in self._read), 0)

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        return self.chart.map_in("values.yaml")

    @cached_property
    def _subcharts(self) -> dict[str, "_Knowledge"]:
        return {name: _Knowledge(each) for name, each in self.chart.subcharts_by_alias.items()}

    @cached_property
    def _absent(self) -> set[str]:
        """Dependencies that are not at hand, and so may know anything."""
        named = {str(each.get("alias") or each.get("name")) for each in self.chart.dependencies}
        return named - self._subcharts.keys()

    @cached_property
    def _uses(self) -> Uses:
        """`tpl` may render any file, and a subchart's helpers may get this chart's values."""
        own = (data for path, data in self.chart.files.items() if _renders_objects(path))
        helpers = (
            data
            for each in self.chart.subcharts
            if each.metadata.get("type") == "library"
            for path, data in each.files.items()
            if _renders_objects(path)
        )
        return uses_in(decode(each, "replace") for each in (*own, *helpers) if b"{{" in each)

    @cached_property
    def _read(self) -> set[ValueKey]:
        switches = _switches(self.chart.dependencies)
        return _with_parents(Uses(self._uses.whole, {*self._uses.tested, *switches}))


def _renders_objects(path: str) -> bool:
    return not (path.endswith(("NOTES.txt", ".md", ".gotmpl")) or path.startswith(("crds/", "ci/")))


def _listed_depth(defaults: Any, key: ValueKey) -> int:
    """An empty map, or a null, takes any keys."""
    for depth, step in enumerate(key):
        if depth and not (isinstance(defaults, dict) and defaults):
            break
        if step not in defaults:
            return depth
        defaults = defaults[step]
    return len(key)


def _switches(dependencies: list[dict[str, Any]]) -> Iterator[ValueKey]:
    for each in dependencies:
        conditions = str(each.get("condition") or "").replace(",", " ").split()
        yield from (tuple(condition.split(".")) for condition in conditions)
        yield from (("tags", str(tag)) for tag in items(each, "tags"))


def _with_parents(uses: Uses) -> set[ValueKey]:
    return {key[: length + 1] for key in uses.whole | uses.tested for length in range(len(key))}
