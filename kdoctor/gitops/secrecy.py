"""Keeps what comes from a Secret out of the report and off the network.

A template can turn a value into anything, so looking for the value is not enough. Whatever uses a
Secret is rendered a second time with made-up values. What differs then has come from the Secret.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from kdoctor.gitops.errors import Unrenderable
from kdoctor.gitops.recipes import Recipe, Rendering
from kdoctor.gitops.side import Side
from kdoctor.model.given_values import leaves
from kdoctor.model.redaction import REDACTED
from kdoctor.model.refs import ObjectRef
from kdoctor.model.report import Report, reworded

_NOT_SENT = "a Secret decides where it comes from, and kdoctor sends no Secret out"
_UNQUOTED = "it fails with values from a Secret, so the error is not quoted"
_UNTOLD = (
    "it renders only with the real values of its Secrets, so kdoctor cannot tell which parts of a "
    "report would give those away"
)


class Hidden(NamedTuple):
    values: set[str]
    names: set[str]


def guarded(recipe: Recipe, twin: Recipe | None) -> Rendering:
    if recipe.fetches and not (twin and twin.fetches == recipe.fetches):
        raise Unrenderable(_NOT_SENT)
    return recipe.render()


def sayable(side: Side, twin: Side, ref: ObjectRef) -> Rendering:
    """With an error and notes that no Secret has had a part in."""
    real, masked = side.renderings[ref], twin.renderings.get(ref)
    if masked is real or str(real.error) == _NOT_SENT:
        return real
    if real.error:
        is_alike = masked and masked.error and len(str(masked.error)) == len(str(real.error))
        return Rendering(error=type(real.error)(masked.error if masked and is_alike else _UNQUOTED))
    if not masked or masked.error:
        return Rendering(error=Unrenderable(_UNTOLD))
    version = real.version if real.version == masked.version else ""
    return replace(masked, version=version, manifests=real.manifests)


def hidden_in(twins: Iterable[tuple[Side, Side]]) -> Hidden:
    values, names, public = set[str](), set[str](), set[str]()
    for side, twin in twins:
        public |= {part or "" for ref in twin.catalog.objects for part in ref.key}
        names |= {part or "" for ref in side.recipes for part in ref.key}
        public |= {part or "" for ref in twin.recipes for part in ref.key}
        for ref, real in side.renderings.items():
            masked = twin.renderings.get(ref)
            if masked and masked is not real and not masked.error:  # or else it is not judged
                values |= _values(real) - _values(masked)
                names |= _names(real) - _names(masked)
    # To hide a word within a name that everybody knows would give it away.
    known = "\0".join(public)
    return Hidden({each for each in values if each not in known}, names - public)


def _values(rendering: Rendering) -> set[str]:
    return set(leaves([each.body for each in rendering.manifests]))


def _names(rendering: Rendering) -> set[str]:
    """Of objects and of fields."""

    def keys(node: Any) -> Iterator[str]:
        yield from node if isinstance(node, dict) else ()
        for each in node.values() if isinstance(node, dict) else node:
            yield from keys(each) if isinstance(each, dict | list) else ()

    parts = (
        (e.group, e.version, e.kind, e.namespace, e.name, e.location.template, *keys(e.body))
        for e in rendering.manifests
    )
    return {each for those in parts for each in those if each}


def without(report: Report, hidden: Hidden) -> Report:
    """Also where `without_values` would spare it, as in the name of an object."""
    words = hidden.names | {each for each in hidden.values if len(each) >= 6 and "\n" not in each}
    if not words:
        return report
    either = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])")
    return reworded(report, lambda text: pattern.sub(REDACTED, text))
