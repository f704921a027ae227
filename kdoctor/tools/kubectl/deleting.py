"""Finds the objects that `kubectl delete` would remove."""

import re
from collections.abc import Iterator

from kdoctor.model.discovery import Discovery
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.findings import Unread
from kdoctor.model.manifest import Manifest
from kdoctor.model.options import Change
from kdoctor.model.preflight import CommandRefusal, Deleting, Preflight
from kdoctor.model.redaction import redact
from kdoctor.model.refs import Key, split_api_version
from kdoctor.model.words import quoted
from kdoctor.tools.command_lines import CommandLine
from kdoctor.tools.kubectl.flags import flags_for
from kdoctor.tools.kubectl.sources import (
    has_sources,
    in_other_namespaces,
    orphans,
    refusal_of,
    selected_manifests,
)
from kdoctor.tools.proposal import Setting
from kdoctor.tools.running import Program

_SELECTING = ("--selector", "--field-selector", "--all-namespaces")
_COLUMNS = "A:.apiVersion,K:.kind,S:.metadata.namespace,N:.metadata.name"


def deletion(line: CommandLine, kubectl: Program, setting: Setting) -> Change:
    assert setting.cluster
    discovery, home = setting.cluster().discovery, setting.namespace
    is_selected = bool(line.value("--selector") or line.value("--field-selector"))
    if is_selected and line.is_on("--all"):
        raise KdoctorError("kubectl's --all cannot be used with a selector.")
    is_listed = (is_selected or line.is_on("--all")) and not has_sources(line)
    refusals: list[CommandRefusal] = []
    gaps: list[Unread] = []
    if has_sources(line):
        if line.arguments or line.has("--field-selector"):
            raise KdoctorError("With -f or -k, `kubectl delete` takes no types, names or fields.")
        manifests = selected_manifests(line, kubectl)
        refusals += *in_other_namespaces(manifests, setting), *_unserved(manifests, discovery)
        objects = [
            (
                each.group,
                each.kind,
                (each.namespace or home) if found.namespaced else None,
                each.name,
            )
            for each in manifests
            if (found := discovery.of_kind(each.group, each.kind))
        ]
    elif is_listed:
        objects, gaps = _listed(line, kubectl, setting)
    else:
        objects = list(_named(line, discovery, home))
    ignores_absent = line.is_on("--ignore-not-found")
    deleting = Deleting(
        program="kubectl",
        words=_to_repeat(line, setting),
        objects=tuple(dict.fromkeys(objects)),
        must_exist=not (ignores_absent or is_listed),
        orphans=orphans(line),
    )
    preflight = Preflight(refusals=tuple(refusals), gaps=tuple(gaps), deleting=deleting)
    return Change(home=home, uninstall="kubectl", preflight=preflight)


def _named(line: CommandLine, discovery: Discovery, home: str) -> Iterator[Key]:
    """Not by `kubectl get NAME`, which needs a right that kdoctor's role lacks."""
    words = line.arguments
    if words and all("/" in each for each in words):
        pairs = [each.partition("/")[::2] for each in words]
    elif len(words) > 1 and not any("/" in each for each in words):
        pairs = [(kind, name) for kind in words[0].split(",") for name in words[1:]]
    else:
        raise KdoctorError("`kubectl delete` needs -f, -k, TYPE NAME, TYPE/NAME, -l or --all.")
    for kind, name in pairs:
        if not (resource := discovery.spelled(kind)):
            hint = did_you_mean(kind, (each.plural for each in discovery.resources))
            raise KdoctorError(f"The server has no type {kind}{hint}.")
        if resource.namespaced and line.is_on("--all-namespaces"):
            raise KdoctorError("kubectl cannot delete by name in all namespaces.")
        yield resource.group, resource.kind, home if resource.namespaced else None, name


def _listed(
    line: CommandLine, kubectl: Program, setting: Setting
) -> tuple[list[Key], list[Unread]]:
    """kubectl knows what its selectors and categories, such as `all`, stand for."""
    if len(line.arguments) != 1 or "/" in line.arguments[0]:
        raise KdoctorError("With a selector or --all, `kubectl delete` takes types and no names.")
    output = kubectl.run(
        "get",
        *flags_for(setting.access),
        f"--namespace={setting.namespace}",
        *line.repeated(*_SELECTING),
        f"--output=custom-columns={_COLUMNS}",
        "--no-headers",
        "--",
        line.arguments[0],
    )
    errors = re.findall(r"(?m)^(?:[Ee]rror|Unable|The connection).*", output.err)
    says = quoted(redact(" ".join(errors) or output.err))
    if output.code and re.search(r"^error: |BadRequest", output.err, re.MULTILINE):
        raise KdoctorError(f"kubectl cannot tell what the command selects: {says}.")
    rows = (each.split(maxsplit=3) for each in output.out.splitlines() if each.strip())
    objects: list[Key] = [
        (split_api_version(api)[0], kind, None if home == "<none>" else home, name.strip())
        for api, kind, home, name in rows
    ]
    gap = Unread(line.arguments[0], "unknown", f"kubectl cannot list all that it selects: {says}")
    return objects, [gap] if output.code else []


def _unserved(manifests: list[Manifest], discovery: Discovery) -> Iterator[CommandRefusal]:
    """Not even --ignore-not-found gets past those."""
    for each in manifests:
        if not discovery.serves(each.api_version, each.kind):
            quote = f'no matches for kind "{each.kind}" in version "{each.api_version}"'
            cure = "Leave it out of the manifests. kubectl deletes the rest in any case"
            yield refusal_of(each, "its kind is not served", quote, cure)


def _to_repeat(line: CommandLine, setting: Setting) -> tuple[str, ...]:
    """Nothing if a pipe or a URL, which may hold a token, would be among the words."""
    sources = *line.items("--filename"), line.value("--kustomize")
    if any(each == "-" or each.startswith("/dev/") or "://" in each for each in sources):
        return ()
    own = line.repeated(
        *_SELECTING, "--filename", "--kustomize", "--recursive", "--all", "--cascade"
    )
    home = setting.access.namespace
    words = (
        each.removesuffix("=true") if each.count("=") == 1 and "selector" not in each else each
        for each in own
    )
    return "delete", *line.arguments, *words, *(("-n", home) if home else ())
