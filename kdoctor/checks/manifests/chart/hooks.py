"""The hooks that Helm will run, and the manifests that their tool passes over."""

from collections.abc import Iterator

from kdoctor.checks.manifests.input.incoming import incoming, is_left_out
from kdoctor.checks.manifests.input.placing import Incoming, given
from kdoctor.facts.installations.helm.applying import HELM_HOOK
from kdoctor.model.chart import HelmCommand
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Result, Unread
from kdoctor.model.grouping import grouped
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count, some

CODES = {
    "manifest-runs-hooks": Code(
        "Helm will run these Jobs or pods as hooks. The server judged their manifests. What they "
        "do when they run is not known, except that the CRDs which they apply were judged.",
        "Nothing, if you know what they do. --no-hooks leaves them out.",
    ),
    "manifest-not-applied": Code(
        "The tool skips this manifest now: it is a test or a hook for another event, or is "
        "marked to be ignored. It was not judged.",
        "Nothing.",
    ),
}


def run(snapshot: Snapshot) -> Iterator[Result]:
    command = snapshot.options.change.command
    hooks = [
        each for each in incoming(snapshot) if each.ref.kind in ("Job", "Pod") and each.is_hook
    ]
    if hooks and isinstance(command, HelmCommand):
        yield _running(snapshot, command, hooks)
    for item in incoming(snapshot):
        if item.manifest.applies_unknown_crds:
            yield _unread(item, isinstance(command, HelmCommand))
    left_out = (each for each in given(snapshot) if is_left_out(snapshot, each))
    if passed_over := [each for each in left_out if not each.is_outside_its_release]:
        message = (
            f"{count(len(passed_over), 'manifest')} will not be applied now, so kdoctor did not "
            "check that part."
        )
        which = some(each.ref for each in passed_over)
        yield passed_over[0].finding(
            "manifest-not-applied", "info", "", which, message=message, minor=True
        )


def _running(snapshot: Snapshot, command: HelmCommand, hooks: list[Incoming]) -> Finding:
    crds = grouped(incoming(snapshot), lambda each: each.manifest.applied_by)
    lines = []
    for when in ("pre", "post"):
        event = f"{when}-{command.action}"
        for hook in sorted((e for e in hooks if event in e.manifest.hook_events), key=_place):
            lines.append(f"{event}: {hook.ref}")
            for way, those in crds.items():
                if way and (way.kind, way.name) == (hook.ref.kind, hook.ref.name):
                    lines[-1] += f", which applies {count(len(those), 'CRD')}"
                    lines[-1] += ", taken to be those in the chart" if way.is_assumed else ""
    names = [each.ref.name for each in hooks]
    message = f"Helm will run the {'hook' if len(names) == 1 else 'hooks'} {some(names)}."
    details = {"hooks": [str(each.ref) for each in hooks]}
    return hooks[0].finding(
        "manifest-runs-hooks", "info", "", *lines, message=message, details=details
    )


def _place(hook: Incoming) -> tuple[int, str]:
    try:
        return int(hook.marks.get(f"{HELM_HOOK}-weight", "")), hook.ref.name
    except ValueError:
        return 0, hook.ref.name


def _unread(hook: Incoming, has_the_chart: bool) -> Unread:
    why = (
        "are not in the chart. Check them with `kdoctor check -f`, and pass --allow-incomplete here"
    )
    if not has_the_chart:
        why = (
            "are not in the manifests. Put `kdoctor preflight` before your Helm command, which "
            "looks in the chart's files, or render with --include-crds"
        )
    return Unread(hook.ref.argument, "unrendered", f"this hook applies CRDs that {why}")
