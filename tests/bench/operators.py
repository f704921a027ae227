"""An operator: its large CRDs, its rights, its finalized objects and its webhook."""

from dataclasses import dataclass

from tests.bench.prose import sentence, word
from tests.lab import objects


def _schema(seed):
    """Of 1,000 described fields, which is about 200 kB."""

    def described(path, **schema):
        return {"description": sentence(f"{seed}{path}", 28), **schema}

    def section(number):
        fields = {f"field{n}": described((number, n), type="string") for n in range(24)}
        return described(number, type="object", properties=fields)

    return objects.schema(**{f"section{number}": section(number) for number in range(40)})


@dataclass(frozen=True)
class Operator:
    """It lives in the namespace `name`."""

    name: str
    crd_count: int

    @property
    def group(self):
        return f"{self.name}.io"

    @property
    def path(self):
        return f"{self.name}/{self.name}-operator"

    @property
    def kinds(self):
        return [word(f"{self.name}{number}").title() for number in range(self.crd_count)]

    def crds(self):
        return [objects.crd(kind, self.group, schema=_schema(kind)) for kind in self.kinds]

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
            self.kinds[number % self.crd_count],
            f"{self.group}/v1",
            finalizers=[f"{self.group}/{finalizer}"],
            spec={"section0": {f"field{n}": word(number + n) for n in range(20)}},
        )

    def webhooks(self, config):
        hook = objects.webhook(
            f"validate.{self.group}", config, [self.group], operations=["CREATE", "UPDATE"]
        )
        return objects.webhook_configuration(self.name, hook)
