"""Pods."""

import re
from collections.abc import Sequence

from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import Flags, KubeObject, Present, Shape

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


def claims_in(volumes: Sequence[Volume]) -> list[str]:
    return [claim.claim_name for each in volumes if (claim := each.persistent_volume_claim)]


def ephemeral_claims_in(volumes: Sequence[Volume], pod: str) -> list[str]:
    """These are made anew with each pod."""
    return [f"{pod}-{each.name}" for each in volumes if each.ephemeral is not None]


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
        return claims_in(self.volumes)

    @property
    def images(self) -> tuple[str, ...]:
        """Each as `organisation/name`, with no registry or tag."""
        repositories = (split_image(each.image)[0] for each in self.containers)
        return tuple(_REGISTRY.sub("", each) for each in repositories)


class PodStatus(Flags, frozen=True):
    """`PodHealth` has the messages, redacted."""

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
        return self.status.state_of("Ready") == "True" and not self.finished

    @property
    def is_of_a_daemon_set(self) -> bool:
        return any(owner.kind == "DaemonSet" for owner in self.metadata.owner_references)

    @property
    def is_static(self) -> bool:
        return "kubernetes.io/config.mirror" in self.metadata.annotations

    @property
    def stays_in_a_drain(self) -> bool:
        return self.is_static or self.is_of_a_daemon_set

    @property
    def ephemeral_claims(self) -> list[str]:
        return ephemeral_claims_in(self.spec.volumes, self.name)

    def mounts(self, claim: str) -> bool:
        return claim in (*self.spec.claims, *self.ephemeral_claims)


PODS = Objects("pods", Pod)
