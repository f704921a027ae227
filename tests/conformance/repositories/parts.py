"""What the repositories are made of. A file is text, or a list of manifests."""

from dataclasses import dataclass, field

from tests.conformance.scene import merged
from tests.lab import objects
from tests.lab.charts import as_yaml

# These stand for addresses on loopback, whose ports change from run to run.
SERVER = "http://the-server"
GIT = f"{SERVER}/git"
REGISTRY = "the-registry"
HARMLESS, LOSS, REFUSAL = "no harm", "a loss", "a refusal"


@dataclass(frozen=True)
class Merge:
    name: str
    meant: str | None  # what the controller is to do; None if that depends on its version
    files: dict  # the new content, an `edit`, or None for a file that goes
    # A second commit, before which the controller does nothing. kdoctor judges the first.
    awaits: dict = field(default_factory=dict)
    # Installations that delete only if someone asks for it, which kdoctor counts and warns of.
    on_request: tuple = ()


@dataclass(frozen=True)
class Repository:
    name: str
    controllers: tuple
    root: str  # the file that someone applies to start it all
    files: dict
    merges: list
    settings: list = field(default_factory=list)  # in the cluster beforehand, and not in Git
    others: list = field(default_factory=list)  # what someone else creates afterwards
    need_a_cluster: tuple = ()  # the installations that cannot be rendered without one

    def __str__(self):
        return self.name


def edit(old, new):
    def edited(text):
        assert old in text, f"{old!r} is not in {text}"
        return text.replace(old, new)

    return edited


def as_text(content):
    return content if isinstance(content, str) else as_yaml(*content)


def inside(folder, files):
    return {f"{folder}/{path}": content for path, content in files.items()}


def namespaces(names):
    return [objects.namespace(each) for each in names.split()]


def config(path, **data):
    return [objects.config_map(path, data=data or {"key": "value"})]


def claim(path, **annotations):
    return [objects.claim(path, metadata={"annotations": annotations} if annotations else None)]


def web(path, image="acme/web:1.0"):
    return [objects.deployment(path, containers=[{"name": "main", "image": image}])]


def crd(kind, group, fields=("size", "colour")):
    schema = objects.schema(**{each: {"type": "string"} for each in fields})
    return [objects.crd(kind, group, schema=schema)]


def custom(kind, group, path):
    return [objects.widget(path, kind, f"{group}/v1", spec={"size": "large", "colour": "red"})]


def kustomize(*resources, kind="Kustomization", **more):
    version = "v1alpha1" if kind == "Component" else "v1beta1"
    head = {"apiVersion": f"kustomize.config.k8s.io/{version}", "kind": kind}
    return [{**head, "resources": list(resources), **more}]


def patch(kind, *operations, **target):
    """Each operation is a JSON pointer and the value that is added there."""
    steps = [{"op": "add", "path": path, "value": value} for path, value in operations]
    return {"target": {"kind": kind, **target}, "patch": as_yaml(steps)}


def source(kind, path, **spec):
    spec["interval"] = "1h"
    return [objects.manifest("source.toolkit.fluxcd.io/v1", kind, path, spec=spec)]


def reference(kind, name, namespace="flux-system"):
    return {"kind": kind, "name": name, "namespace": namespace}


def kustomization(name, path, home="flux-system", **spec):
    usual = {"interval": "1h", "path": f"./{path}", "prune": True}
    usual["sourceRef"] = reference("GitRepository", "flux-system")
    api_version = "kustomize.toolkit.fluxcd.io/v1"
    address = f"{home}/{name}"
    return [objects.manifest(api_version, "Kustomization", address, spec=merged(usual, spec))]


def flux_root(**spec):
    """As `flux bootstrap` writes it."""
    git = source("GitRepository", "flux-system/flux-system", url=GIT, ref={"branch": "main"})
    return git + kustomization("flux-system", "cluster", **spec)
