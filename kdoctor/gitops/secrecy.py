"""Keeps what comes from a Secret out of the report and off the network.

A template can turn a value into anything, so looking for the value is not enough. Whatever uses a
Secret is rendered a second time with made-up values. What differs then has come from the Secret.
"""

import dataclasses
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec

from kdoctor.gitops.errors import Unrenderable
from kdoctor.gitops.recipes import Recipe, Rendering
from kdoctor.gitops.side import Side
from kdoctor.model.given_values import leaves
from kdoctor.model.redaction import REDACTED
from kdoctor.model.report import Report


class Hidden(NamedTuple):
    values: set[str]
    names: set[str]


def guarded(recipe: Recipe, twin: Recipe | None) -> Rendering:
    if recipe.fetches and not (twin and twin.fetches == recipe.fetches):
        raise Unrenderable("a Secret decides where it comes from, and kdoctor sends none out")
    return recipe.render()


def error_of(side: Side, twin: Side, recipe: Recipe) -> Unrenderable | None:
    """In words that no Secret has had a part in."""
    error, masked = side.renderings[recipe.ref].error, twin.renderings.get(recipe.ref)
    if not error or masked is side.renderings[recipe.ref] or str(error).startswith("a Secret "):
        return error
    if masked and masked.error and len(str(masked.error)) == len(str(error)):
        return type(error)(str(masked.error))
    return type(error)("it fails with values from a Secret, so the error is not quoted")


def hidden_in(twins: Iterable[tuple[Side, Side]]) -> Hidden:
    values, names, public = set[str](), set[str](), set[str]()
    for side, twin in twins:
        public |= {part or "" for ref in twin.catalog.objects for part in ref.key}
        for ref, done in side.renderings.items():
            masked = twin.renderings.get(ref) or Rendering()
            if masked is not done:
                values |= _strings(done) - _strings(masked)
                names |= _names(done) - _names(masked)
    return Hidden(values, names - public)


def _strings(rendering: Rendering) -> set[str]:
    def keys(node: Any) -> Iterable[str]:
        yield from node if isinstance(node, dict) else ()
        for each in node.values() if isinstance(node, dict) else node:
            yield from keys(each) if isinstance(each, dict | list) else ()

    bodies = [each.body for each in rendering.manifests]
    return {*leaves(bodies), *keys(bodies)}


def _names(rendering: Rendering) -> set[str]:
    parts = ((e.group, e.version, e.kind, e.namespace, e.name) for e in rendering.manifests)
    return {each for those in parts for each in those if each}


def without(report: Report, hidden: Hidden) -> Report:
    """Also where `without_values` would spare it, as in the name of an object."""
    words = hidden.names | {each for each in hidden.values if len(each) >= 6 and "\n" not in each}
    if not words:
        return report
    either = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])")
    parts = ("findings", "ignored", "unread", "untested", "examined", "passed", "notes")
    changed = {
        each: _mapped(getattr(report, each), lambda text: pattern.sub(REDACTED, text))
        for each in (*parts, "installations", "next_command")
    }
    return dataclasses.replace(report, **changed)


def _mapped(node: Any, change: Callable[[str], str]) -> Any:
    if isinstance(node, str):
        return change(node)
    if isinstance(node, msgspec.Struct):
        own = (each for each in node.__struct_fields__ if each not in _OUR_WORDS)
        return msgspec.structs.replace(node, **{e: _mapped(getattr(node, e), change) for e in own})
    if isinstance(node, dict):
        return {key: _mapped(each, change) for key, each in node.items()}
    if type(node) in (list, tuple):
        return type(node)(_mapped(each, change) for each in node)
    return node


_OUR_WORDS = ("code", "check", "severity", "harm", "safety", "reason", "action", "verdict")
