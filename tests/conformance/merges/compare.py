"""How what kdoctor renders and predicts differs from what the controllers did."""

import re

from tests.conformance.repositories.parts import HARMLESS
from tests.conformance.scene import merged
from tests.conformance.stage import title

_TRACKING = "argocd.argoproj.io/tracking-id"
# Flux appends a digest, a commit or a generation to a chart's version, and kdoctor a stand-in.
_BUILD = re.compile(r"(?<=\d\+)[0-9a-f]+")
_LOSSES = ("-destroys-data", "-drops-fields")


def by_title(manifests):
    return {title(each): _plain(each) for each in manifests}


def _plain(value):
    """Without Argo CD's mark, and the empty fields that Go's types add."""
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if not isinstance(value, dict):
        return value
    plain = {key: _plain(each) for key, each in value.items() if key != _TRACKING}
    return {key: each for key, each in plain.items() if each not in (None, {}, [])}


def rendering_errors(rendered, applied):
    for name in sorted({*rendered, *applied}):
        if name.startswith("applicationset/"):  # its controller does not run here
            continue
        if name not in applied:
            yield f"{name} is not in the cluster"
        elif not isinstance(rendered.get(name), list):
            yield f"{name} was not rendered: {rendered.get(name)}"
        else:
            ours = by_title(_placed(each, applied[name]) for each in rendered[name])
            theirs = by_title(applied[name])
            if name.startswith("helmrelease/"):  # a policy decides which version of crds/ is live
                ours, theirs = (
                    {key: key.startswith("CRD ") or each for key, each in side.items()}
                    for side in (ours, theirs)
                )
            yield from _differences(ours, theirs, name)


def _placed(manifest, applied):
    """The controller fills in a missing namespace. The predictions show whether kdoctor does."""
    for each in applied:
        if (each["kind"], each["metadata"]["name"]) == (
            manifest["kind"],
            manifest["metadata"]["name"],
        ):
            return merged({"metadata": {"namespace": each["metadata"].get("namespace")}}, manifest)
    return manifest


def _differences(ours, theirs, where):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in sorted({*ours, *theirs}):
            yield from _differences(ours.get(key), theirs.get(key), f"{where} > {key}")
    elif _masked(ours) != _masked(theirs):
        yield f"{where}: rendered {ours!r}, applied {theirs!r}"


def _masked(value):
    return _BUILD.sub(lambda each: "x" * len(each[0]), value) if isinstance(value, str) else value


def prediction_errors(result, before, outcome, on_request):
    """`before` is what had been applied."""
    code = 0 if outcome.harm == HARMLESS else 1
    if result.code != code:
        yield f"the exit code is {result.code}, after {outcome.harm}"
    errors = result.findings(severity="error")
    losses = {_named(each) for each in errors if each["code"].endswith(_LOSSES)}
    if outcome.refused:
        yield from (f"gave a false alarm for {each}" for each in losses)
        rows = {each["installation"]: each for each in result.report["installations"]}
        for name in outcome.refused:
            if rows.get(name, {}).get("verdict") != "error":
                yield f"missed that {name} fails: {outcome.refused[name]}"
        return
    lost = outcome.lost
    yield from (f"missed the loss of {e}" for e in lost if losses.isdisjoint([e, lost[e]]))
    yield from (f"gave a false alarm for {e}" for e in losses - {*lost, *lost.values()})
    said = {each["installation"]: _counts(each) for each in result.report["installations"]}
    for name in sorted({*before, *outcome.applied, *said}):
        gone = by_title(before[name]).keys() if name in on_request else outcome.deleted
        done = _done(before.get(name, ()), outcome.applied.get(name, ()), gone)
        if said.get(name, (0, 0, 0)) != tuple(map(len, done)):
            yield f"{name}: said {said.get(name)} of added, changed and deleted, but it was {done}"


def _named(finding):
    return title({"kind": finding["object"]["kind"], "metadata": finding["object"]})


def _counts(row):
    return row["added"], row["changed"], row["deleted"]


def _done(before, after, gone):
    old, new = by_title(before), by_title(after)
    return (
        sorted(new.keys() - old.keys()),
        sorted(each for each in new.keys() & old.keys() if new[each] != old[each]),
        sorted((old.keys() - new.keys()) & gone),
    )
