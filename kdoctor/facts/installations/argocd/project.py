"""An AppProject: which kinds its Applications may touch."""

from fnmatch import fnmatchcase

from kdoctor.facts.installations.argocd.settings import settings_in
from kdoctor.model.queries import Objects
from kdoctor.model.refs import Key
from kdoctor.model.shapes import KubeObject, Shape
from kdoctor.model.snapshot import Snapshot

_PROJECTS = "appprojects.argoproj.io"


class _Pattern(Shape, frozen=True):
    group: str = ""
    kind: str = ""
    name: str = ""

    def matches(self, key: Key) -> bool:
        pairs = (key[0], self.group), (key[1], self.kind), (key[3], self.name or "*")
        return all(fnmatchcase(*pair) for pair in pairs)


class _Spec(Shape, frozen=True):
    cluster_resource_whitelist: tuple[_Pattern, ...] = ()
    cluster_resource_blacklist: tuple[_Pattern, ...] = ()
    namespace_resource_whitelist: tuple[_Pattern, ...] = (_Pattern("*", "*"),)
    namespace_resource_blacklist: tuple[_Pattern, ...] = ()


class _Project(KubeObject, frozen=True):
    stored_as = "AppProject"
    spec: _Spec = _Spec()

    def denies(self, key: Key) -> bool:
        spec = self.spec
        denied = spec.namespace_resource_blacklist if key[2] else spec.cluster_resource_blacklist
        return any(each.matches(key) for each in denied)

    def allows(self, key: Key) -> bool:
        spec = self.spec
        allowed = spec.namespace_resource_whitelist if key[2] else spec.cluster_resource_whitelist
        return any(each.matches(key) for each in allowed)


def is_denied(snapshot: Snapshot, home: str | None, name: str, key: Key) -> bool:
    """In doubt it is allowed, since Argo CD then deletes it."""
    query = Objects(_PROJECTS, _Project, home, name, optional="what Argo CD's project allows")
    found = snapshot.objects(query) if name and snapshot.discovery.named(_PROJECTS) else ()
    if not found or found[0].denies(key):
        return bool(found)
    if found[0].allows(key):
        return False
    settings = settings_in(snapshot, home)  # a global project adds to what it allows
    return settings is not None and not settings.global_projects
