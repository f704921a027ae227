"""What kdoctor keeps of a Helm release: which objects it has, never their values."""

from datetime import datetime

from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Shape


class ReleaseObject(Shape, frozen=True):
    api_version: str
    kind: str
    name: str
    namespace: str | None = None
    kept: bool = False  # `helm uninstall` leaves it: from `crds/`, or with a `resource-policy`
    from_crds_folder: bool = False


class Release(Shape, frozen=True):
    name: str
    namespace: str
    revision: int
    status: str
    chart: str = ""
    app_version: str = ""
    kube_version: str | None = None  # the chart's constraint; None in a snapshot that lacks it
    server_side: bool = False  # Helm 4 applied it so, and will go on doing that
    changed: datetime | None = None
    objects: tuple[ReleaseObject, ...] = ()
    delete_hooks: tuple[str, ...] = ()
    removed_hooks: tuple[ReleaseObject, ...] = ()  # those of an uninstall that it deletes
    unfinished_hooks: tuple[ReleaseObject, ...] = ()  # those that failed, or began and never ended
    # Where it is stored. A record does not say that of itself, so `helm.stored_in` fills it in.
    record: ObjectRef = ObjectRef("", "Secret", None, "")

    @property
    def templated(self) -> list[ReleaseObject]:
        """All that an upgrade or a rollback looks at."""
        return [each for each in self.objects if not each.from_crds_folder]

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"
