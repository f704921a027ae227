"""The common ways to break the Pod Security Standards, for when the server cannot be asked.

It cannot be asked without the right to create pods, nor about the rules of a later version. The
source is the folder policy/ of kubernetes/pod-security-admission.
"""

from collections.abc import Iterator

from kdoctor.model.refs import minor_of
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.drains import DrainContainer, DrainSpec
from kdoctor.resources.namespaces import namespaces_by_name

ENFORCE = "pod-security.kubernetes.io/enforce"
VERSION = f"{ENFORCE}-version"
_NO_PROBE_HOSTS = 34
_DEFAULT_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD"),
    *("NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}


def level_in(snapshot: Snapshot, namespace: str | None) -> str:
    home = namespaces_by_name(snapshot).get(namespace)
    level = home.metadata.labels.get(ENFORCE, "") if home else ""
    return level if level in ("baseline", "restricted") else ""


def violations(snapshot: Snapshot, namespace: str | None, spec: DrainSpec, minor: int) -> list[str]:
    """On a server of that version."""
    if not (level := level_in(snapshot, namespace)):
        return []
    pinned = minor_of(namespaces_by_name(snapshot)[namespace].metadata.labels.get(VERSION, ""))
    version = min(pinned, minor) if pinned is not None else minor
    rules = [*_baseline(spec, version)]
    if level == "restricted" and spec.os.name != "windows":
        rules += (rule for each in spec.all_containers for rule in _restricted(spec, each, version))
    return list(dict.fromkeys(says for says, is_broken in rules if is_broken))


def _baseline(spec: DrainSpec, version: int) -> Iterator[tuple[str, object]]:
    yield "host namespaces", spec.host_network or spec.host_pid or spec.host_ipc
    yield "hostPath volumes", any(each.host_path for each in spec.volumes)
    for each in spec.all_containers:
        own = each.security_context
        yield "a privileged container", own.privileged
        yield "added capabilities", set(own.capabilities.add) - _DEFAULT_CAPABILITIES
        yield "a hostPort", any(port.host_port for port in each.ports)
        profiles = own.seccomp_profile.type, spec.security_context.seccomp_profile.type
        yield "an unconfined seccompProfile", "Unconfined" in profiles
        yield "a host in a probe or a hook", version >= _NO_PROBE_HOSTS and each.calls_a_host


def _restricted(
    spec: DrainSpec, each: DrainContainer, version: int
) -> Iterator[tuple[str, object]]:
    own, shared = each.security_context, spec.security_context
    yield "privilege escalation", version >= 8 and own.allow_privilege_escalation
    is_non_root = shared.run_as_non_root if own.run_as_non_root is None else own.run_as_non_root
    yield "running without runAsNonRoot", spec.host_users and not is_non_root
    is_root = 0 in (own.run_as_user, shared.run_as_user)
    yield "runAsUser 0", version >= 23 and spec.host_users and is_root
    has_profile = own.seccomp_profile.type or shared.seccomp_profile.type
    yield "running without a seccompProfile", version >= 19 and not has_profile
    keeps = "ALL" not in own.capabilities.drop or set(own.capabilities.add) - {"NET_BIND_SERVICE"}
    yield "capabilities that are not dropped", version >= 22 and keeps
