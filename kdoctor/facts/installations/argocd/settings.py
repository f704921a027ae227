"""What kdoctor reads of argocd-cm."""

from msgspec import field
from msgspec.structs import force_setattr

from kdoctor.model.queries import Objects
from kdoctor.model.shapes import KubeObject, Shape
from kdoctor.model.snapshot import Snapshot


class Settings(Shape, frozen=True):
    method: str = field(default="", name="application.resourceTrackingMethod")
    label: str = field(default="", name="application.instanceLabelKey")
    global_projects: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "global_projects", self.global_projects and "some")


class _ConfigMap(KubeObject, frozen=True):
    stored_as = "ArgoCdSettings"
    data: Settings = Settings()


def settings_in(snapshot: Snapshot, home: str | None) -> Settings | None:
    """`home` is Argo CD's namespace. None if they cannot be read."""
    query = Objects("configmaps", _ConfigMap, home, "argocd-cm", optional="Argo CD's settings")
    return next((each.data for each in snapshot.objects(query)), None)
