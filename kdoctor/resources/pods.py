"""Pods."""

import re

from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import KubeObject, Present, Shape

_REGISTRY = re.compile(r"^(?:[^/]*[.:][^/]*|localhost)/")


def split_image(image: str) -> tuple[str, str]:
    """Its repository, with the registry, and its tag."""
    folder, slash, last = image.partition("@")[0].rpartition("/")
    name, _, tag = last.partition(":")
    return folder + slash + name, tag


class Container(Shape, frozen=True):
    image: str = ""


class ClaimSource(Shape, frozen=True):
    claim_name: str = ""


class Volume(Shape, frozen=True):
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: Present | None = None


class PodSpec(Shape, frozen=True):
    service_account_name: str = ""
    node_name: str = ""
    containers: tuple[Container, ...] = ()
    volumes: tuple[Volume, ...] = ()

    @property
    def account(self) -> str:
        return self.service_account_name or "default"

    @property
    def claims(self) -> list[str]:
        sources = (each.persistent_volume_claim for each in self.volumes)
        return [each.claim_name for each in sources if each]

    @property
    def images(self) -> tuple[str, ...]:
        """Each as `organisation/name`, with no registry or tag."""
        repositories = (split_image(each.image)[0] for each in self.containers)
        return tuple(_REGISTRY.sub("", each) for each in repositories)


class PodCondition(Shape, frozen=True):
    """Without its message, which may quote the pod's Secrets. `PodHealth` has that, redacted."""

    type: str = ""
    status: str = ""


class PodStatus(Shape, frozen=True):
    conditions: tuple[PodCondition, ...] = ()
    phase: str = ""


class Pod(KubeObject, frozen=True):
    stored_as = "Pod"
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()

    @property
    def object(self) -> ObjectRef:
        return self.ref("", "Pod")

    @property
    def finished(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def ready(self) -> bool:
        return PodCondition("Ready", "True") in self.status.conditions and not self.finished

    @property
    def is_of_a_daemon_set(self) -> bool:
        return any(owner.kind == "DaemonSet" for owner in self.metadata.owner_references)

    @property
    def ephemeral_claims(self) -> list[str]:
        return [f"{self.name}-{e.name}" for e in self.spec.volumes if e.ephemeral is not None]

    def mounts(self, claim: str) -> bool:
        return claim in (*self.spec.claims, *self.ephemeral_claims)


PODS = Objects("pods", Pod)
