"""Finds the hooks that apply CRDs, and those CRDs, which Helm itself never sees."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from kdoctor.files.chart_archive import ChartFiles
from kdoctor.files.chart_crds import (
    CRD,
    crds_in,
    files_in,
    files_near,
    has_crds,
    is_manifest_file,
    texts_in,
)
from kdoctor.model.errors import KdoctorError
from kdoctor.model.grouping import grouped
from kdoctor.model.json_fields import at, items, mapping, maps
from kdoctor.model.manifest import CrdHook, Manifest

_ABOUT_CRDS = re.compile(r"(?i)crds?(?![a-z])|customresourcedefinition")
_KUBECTL = r"(?m)(?:^|kubectl\S* (?:-\S+ (?:[^-\s]\S* )??)*)"  # its image may supply the word
_APPLIES = re.compile(rf"{_KUBECTL}(apply|create|replace) (?:[^\n|;&]* )?(?:-[fkR]|--filename)")
_INSTALLS = re.compile(r"(?i)(?<![a-z])(apply|install|upgrade|update|create)(?![a-z])")
_ONLY_TOUCHES = re.compile(rf"{_KUBECTL}(get|wait|label|annotate|patch|delete) [^\n|;&]*")
_HERE_DOCUMENT = re.compile(r"""<<-?\s*['"]?(\w+)['"]?.*\n((?s:.*?))\n\s*\1\b""")
_FROM_ELSEWHERE = re.compile(r"https?://(?!kubernetes\.default)|\b(curl|wget|git) ")
_PATH = re.compile(r"[^\s'\"=|<>;()]+")


def with_hook_crds(
    manifests: Sequence[Manifest], action: str = "upgrade", chart: ChartFiles | None = None
) -> tuple[Manifest, ...]:
    """Each hook of that action that applies CRDs is followed by them, or says that it has none."""
    changes: dict[int, list[Manifest]] = {}
    for release in grouped(manifests, lambda e: (e.deployer, e.printed, e.chart)).values():
        for each in release:
            hook = _Hook(each, release, chart)
            if hook.runs_at(action) and hook.applies_crds:
                changes |= _with_its_crds(hook, changes)
    return tuple(new for each in manifests for new in changes.get(id(each), [each]))


@dataclass(frozen=True)
class _Hook:
    manifest: Manifest
    release: list[Manifest]
    chart: ChartFiles | None

    @cached_property
    def files(self) -> dict[str, bytes]:
        return files_near(self.chart, self.manifest.location.template or "") if self.chart else {}

    @property
    def home(self) -> str:
        """The path of its chart or subchart."""
        return (self.manifest.location.template or "").rpartition("/templates/")[0]

    def runs_at(self, action: str) -> bool:
        events = {f"pre-{action}", f"post-{action}"}.intersection(self.manifest.hook_events)
        return self.manifest.kind in ("Job", "Pod") and bool(events)

    @cached_property
    def pod(self) -> dict[str, Any]:
        spec = mapping(self.manifest.body, "spec")
        return mapping(spec, "template.spec") if self.manifest.kind == "Job" else spec

    @property
    def containers(self) -> list[dict[str, Any]]:
        return [*maps(self.pod, "initContainers"), *maps(self.pod, "containers")]

    @cached_property
    def mounted(self) -> list[tuple[Manifest, str, str]]:
        """The text of each file that it mounts from the release, with its holder and its name."""
        holders = (each for each in self.release if (each.kind, each.name) in self._holders)
        return [(each, name, text) for each in holders for name, text in files_in(each)]

    @property
    def mounts_unknown_files(self) -> bool:
        """From a ConfigMap that the release lacks, or that cannot be unpacked."""
        read = {(holder.kind, holder.name) for holder, _, _ in self.mounted}
        return any(_ABOUT_CRDS.search(name) for _, name in self._holders - read)

    @cached_property
    def _holders(self) -> set[tuple[str, str]]:
        volumes = maps(self.pod, "volumes")
        sources = [
            *volumes,
            *(s for each in volumes for s in maps(each, "projected.sources")),
        ]
        return {
            (kind, str(named.get("name") or named.get("secretName")))
            for source in sources
            for kind, field in (("ConfigMap", "configMap"), ("Secret", "secret"))
            if (named := mapping(source, field))
        }

    @cached_property
    def script(self) -> str:
        """Its commands, a line each, and the scripts that it mounts."""
        commands = (
            " ".join(str(word) for key in ("command", "args") for word in items(each, key))
            for each in self.containers
        )
        scripts = (text for _, name, text in self.mounted if _is_a_script(name, text))
        return "\n".join([*commands, *scripts]).replace("\\\n", " ")

    @cached_property
    def texts_with_crds(self) -> list[tuple[Manifest, str]]:
        """Those that it mounts or has in its script, each with its holder."""
        texts = [(self.manifest, found[2]) for found in _HERE_DOCUMENT.finditer(self.script)]
        texts += [
            (holder, text) for holder, name, text in self.mounted if not _is_a_script(name, text)
        ]
        return [(holder, text) for holder, text in texts if has_crds(text)]

    @cached_property
    def applies_crds(self) -> bool:
        """Hooks that only label CRDs, wait for them or migrate their objects are common too."""
        verbs = self._verbs_on_crds()
        if verbs is not None and verbs.isdisjoint({"*", "create", "update", "patch"}):
            return False
        if self.texts_with_crds:
            return True
        script = _ONLY_TOUCHES.sub("", self.script)
        labels = " ".join([self.manifest.name, *(str(e.get("image")) for e in self.containers)])
        if _APPLIES.search(script):
            is_made_for_it = verbs and ("create" in verbs or _ABOUT_CRDS.search(labels))
            is_alone = script == self.script and not self._has_other_objects
            is_named = any(has_crds(e) for data in self.named.values() for e in texts_in(data))
            return bool(_ABOUT_CRDS.search(script) or is_named or (is_made_for_it and is_alone))
        may_create = verbs is None or not verbs.isdisjoint({"*", "create"})
        if not may_create or script != self.script or "kubectl" in script:
            return False
        words = f"{labels} {script}"
        return bool(_ABOUT_CRDS.search(words) and _INSTALLS.search(words))

    @cached_property
    def named(self) -> dict[str, bytes]:
        """The chart's files at which the paths and URLs of its command end."""
        found = []
        for word in dict.fromkeys(_PATH.findall(self.script)):
            steps = [each for each in word.split("/") if each not in ("", ".")]
            if steps and "*" in steps[-1]:
                steps.pop()
            is_a_path = "/" in word or is_manifest_file(word)
            paths = _best_fits(steps, self.files) if steps and is_a_path else []
            if re.match("https?://", word):
                # Only the whole path tells that it is this file, and not a variant of it.
                paths = [each for each in paths if word.endswith(each.removeprefix(self.home))]
                if not paths and is_manifest_file(word):
                    return {}  # some of them come from elsewhere
            found += paths
        return {path: self.files[path] for path in found}

    @property
    def _has_other_objects(self) -> bool:
        return any("apiVersion" in each for each in (self.script, *(t for _, _, t in self.mounted)))

    def _verbs_on_crds(self) -> set[str] | None:
        """None if its account or its role does not come with the release."""
        account = self.pod.get("serviceAccountName") or "default"
        roles = {each.name: each for each in self.release if each.kind == "ClusterRole"}
        bound = [
            str(at(each.body, "roleRef.name"))
            for each in self.release
            if each.kind == "ClusterRoleBinding"
            if any(subject.get("name") == account for subject in maps(each.body, "subjects"))
        ]
        is_own = any((each.kind, each.name) == ("ServiceAccount", account) for each in self.release)
        if not (bound or is_own) or any(each not in roles for each in bound):
            return None
        return {
            str(verb)
            for name in bound
            for rule in maps(roles[name].body, "rules")
            if any(each in ("*", "apiextensions.k8s.io") for each in items(rule, "apiGroups"))
            if any(each in ("*", "customresourcedefinitions") for each in items(rule, "resources"))
            for verb in items(rule, "verbs")
        }

    @property
    def way(self) -> CrdHook:
        """A program other than kubectl is taken to get its way."""
        verbs = _APPLIES.findall(self.script)
        verb = next((each for each in ("apply", "replace", "create") if each in verbs), "apply")
        return CrdHook(
            kind=self.manifest.kind,
            name=self.manifest.name,
            verb=verb,
            server_side=not verbs or (verb == "apply" and "--server-side" in self.script),
            forces=not verbs or "--force-conflicts" in self.script,
        )


def _with_its_crds(hook: _Hook, done: dict[int, list[Manifest]]) -> dict[int, list[Manifest]]:
    """What takes the place of the hook, and of each CRD of crds/ that it applies."""
    way, at_hand = hook.way, hook.texts_with_crds
    try:
        crds = [
            Manifest(body, holder.location) for holder, text in at_hand for body in crds_in(text)
        ]
        crds = crds or _crds_at(hook, hook.named)
        if not (crds or _FROM_ELSEWHERE.search(hook.script) or hook.mounts_unknown_files):
            crds, way = _shipped(hook), replace(way, is_assumed=True)
    except KdoctorError:
        crds = []
    if not crds:
        return {id(hook.manifest): [replace(hook.manifest, applies_unknown_crds=True)]}
    so_far = (new for each in hook.release for new in done.get(id(each), [each]))
    known = {each.name: each for each in so_far if each.kind == CRD}
    changes = {id(hook.manifest): [hook.manifest]}
    for name, crd in {each.name: each for each in crds}.items():
        if name not in known:
            own = replace(hook.manifest, body=crd.body, location=crd.location, applied_by=way)
            changes[id(hook.manifest)].append(own)
        elif known[name].from_crds_folder and not known[name].applied_by:
            changes[id(known[name])] = [replace(known[name], body=crd.body, applied_by=way)]
    return changes


def _best_fits(steps: list[str], files: dict[str, bytes]) -> list[str]:
    """Nothing if files in several folders fit equally well."""
    is_a_file = is_manifest_file(steps[-1])
    for length in range(len(steps), 0, -1):
        fitting = [
            path
            for path in files
            for own in [path.split("/") if is_a_file else path.split("/")[:-1]]
            if own[-length:] == steps[-length:]
        ]
        if fitting:
            return fitting if len({each.rpartition("/")[0] for each in fitting}) == 1 else []
    return []


def _shipped(hook: _Hook) -> list[Manifest]:
    """What its image holds is taken to be what its chart has, if that has each CRD just once."""
    home = hook.home
    in_folder = [each for each in hook.release if each.from_crds_folder and each.kind == CRD]
    if own := [each for each in in_folder if (each.location.template or "").startswith(f"{home}/")]:
        return own
    crds = _crds_at(hook, hook.files)
    return crds if len({each.name for each in crds}) == len(crds) else []


def _crds_at(hook: _Hook, files: dict[str, bytes]) -> list[Manifest]:
    return [
        Manifest(body, replace(hook.manifest.location, template=path))
        for path, data in files.items()
        for text in texts_in(data)
        for body in crds_in(text)
    ]


def _is_a_script(name: str, text: str) -> bool:
    return name.endswith(".sh") or text.startswith("#!")
