"""kube-proxy's mode, from its command line or the ConfigMap that it mounts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kdoctor.checks.upgrade.nodes.details import NODE_DETAILS, components
from kdoctor.checks.upgrade.nodes.ends import ends_of, finding_on, table
from kdoctor.model.check import Code
from kdoctor.model.findings import Passed, Result, Untested
from kdoctor.model.operations import Json
from kdoctor.model.queries import Digest
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Shape
from kdoctor.model.snapshot import Snapshot, for_each
from kdoctor.model.words import some

CODES = {
    "kube-proxy-mode-ends": Code(
        "kube-proxy runs in a mode that the target deprecates (a warning) or refuses (an error).",
        "Change the mode in its configuration, and restart or replace the nodes.",
    ),
}
_PURPOSE = "kube-proxy's mode"
_DEFAULT = "default"
_MODES = "iptables|ipvs|nftables|userspace|kernelspace"
_FLAG = re.compile(r"--proxy-mode[= ]+[\"']?([^\s\"']*)")
_CONFIG_FLAG = re.compile(r"--config[= ]")
_FIELD = re.compile(rf"(?m)(?:^ *|[{{,]\s*)\"?mode\"? *: *[\"']?({_MODES})\b")


class _Setting(Shape, frozen=True):
    mode: str = ""  # empty if it lies in a file or a variable
    config_maps: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Settings(Digest):
    """By the name of a pod or DaemonSet. Nothing else of a command line is kept."""

    answer_type = dict[str, _Setting]
    one_at_a_time = True

    @property
    def key(self) -> str:
        return f"proxy-settings|{self.resource}|{self.namespace}"

    def of(self, objects: list[Json]) -> dict[str, _Setting]:
        settings = {}
        for obj in objects:
            spec = obj["spec"].get("template", obj)["spec"]
            for container in spec.get("containers") or ():
                if "kube-proxy" in container.get("image", "") + container.get("name", ""):
                    settings[obj["metadata"]["name"]] = _setting(spec, container)
        return settings


def _setting(spec: Json, container: Json) -> _Setting:
    line = " ".join([*(container.get("command") or ()), *(container.get("args") or ())])
    if _CONFIG_FLAG.search(line):  # which overrides the other flags
        sources = (each.get("configMap") or {} for each in spec.get("volumes") or ())
        return _Setting("", tuple(each["name"] for each in sources if "name" in each))
    if flags := _FLAG.findall(line):
        return _Setting(flags[-1] if re.fullmatch(_MODES, flags[-1]) else "")
    # A script, or a variable, may add flags that cannot be seen.
    is_plain = re.search(r"(^|[ /])kube-proxy( |$)|^--", line) and "$" not in line
    return _Setting(_DEFAULT if is_plain else "")


@dataclass(frozen=True)
class _ConfiguredMode(Digest):
    """Empty if the ConfigMap holds no configuration of kube-proxy."""

    answer_type = str

    @property
    def key(self) -> str:
        return f"proxy-mode|{self.namespace}|{self.only}"

    def of(self, objects: list[Json]) -> str:
        for obj in (each for each in objects if each["metadata"]["name"] == self.only):
            for text in (obj.get("data") or {}).values():
                if "KubeProxyConfiguration" in text:
                    return found[1] if (found := _FIELD.search(text)) else _DEFAULT
        return ""


def run(snapshot: Snapshot, target: int) -> Iterator[Result]:
    proxies = [*{each.object: None for each in components(snapshot) if each.name == "kube-proxy"}]
    if not proxies and snapshot.objects(NODE_DETAILS):
        message = f"{_PURPOSE}, since no pod runs it. It may be replaced, or built into the nodes."
        yield Untested(None, "unknown", message, minor=True)
    modes = dict(zip(proxies, for_each(lambda ref: _mode(snapshot, ref), proxies), strict=True))
    results: list[Result] = []
    for ref, mode in modes.items():
        if not mode:
            summary = "kube-proxy's mode in {objects}, whose configuration could not be read."
            results.append(Untested(ref, "unknown", "its mode could not be read", summary))
        elif ends := [each for each in ends_of("proxy-mode", mode) if each.since <= target]:
            says = f"runs kube-proxy in {mode} mode"
            results.append(finding_on(snapshot, "kube-proxy-mode-ends", ref, says, ends))
    yield from results
    if modes and not results and target <= table().through:
        yield Passed(f"1.{target} supports kube-proxy's mode ({some(sorted({*modes.values()}))}).")


def _mode(snapshot: Snapshot, ref: ObjectRef) -> str:
    resource = "pods" if ref.kind == "Pod" else "daemonsets.apps"
    settings = snapshot.answer(_Settings(resource, ref.namespace, _PURPOSE)).value or {}
    setting: _Setting = settings.get(ref.name, _Setting())
    files = [
        _ConfiguredMode("configmaps", ref.namespace, _PURPOSE, only=name)
        for name in setting.config_maps
    ]
    snapshot.need(*files)
    return next(filter(None, (snapshot.answer(each).value for each in files)), setting.mode)
