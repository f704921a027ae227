"""An operator: its large CRDs, its rights, its finalized objects and its webhook."""

from dataclasses import dataclass

from tests.bench.prose import word
from tests.bench.schemas import Shape, schema
from tests.lab import objects


@dataclass(frozen=True)
class Operator:
    """It lives in the namespace `name`."""

    name: str
    shapes: tuple[Shape, ...]  # of its CRDs

    @property
    def group(self):
        return f"{self.name}.io"

    @property
    def path(self):
        return f"{self.name}/{self.name}-operator"

    @property
    def kinds(self):
        return [word(f"{self.name}{number}").title() for number in range(len(self.shapes))]

    def crds(self):
        return [
            objects.crd(kind, self.group, schema=schema(kind, shape))
            for kind, shape in zip(self.kinds, self.shapes, strict=True)
        ]

    def rbac(self):
        plurals = [f"{kind.lower()}s" for kind in self.kinds]
        parts = [plural + part for plural in plurals for part in ("", "/status", "/finalizers")]
        rules = [
            objects.rule([self.group], parts),
            objects.rule([""], ["configmaps", "secrets", "services", "events"]),
            objects.rule(["apps"], ["deployments", "statefulsets"]),
            objects.rule(["coordination.k8s.io"], ["leases"]),
        ]
        return [objects.cluster_role(self.name, *rules), objects.binding(self.name, self.path)]

    def nth_object(self, number, namespace, finalizer="cleanup"):
        return objects.widget(
            f"{namespace}/{self.name}-{number}",
            self.kinds[number % len(self.shapes)],
            f"{self.group}/v1",
            finalizers=[f"{self.group}/{finalizer}"],
            spec={"settings": {f"field{n}": word(number + n) for n in range(20)}},
        )

    def webhooks(self, config):
        hook = objects.webhook(
            f"validate.{self.group}", config, [self.group], operations=["CREATE", "UPDATE"]
        )
        return objects.webhook_configuration(self.name, hook)
