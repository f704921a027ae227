"""Claims that an earlier installation has left, and that a new workload would take up."""

from collections.abc import Iterator

from kdoctor.checks.manifests.input.incoming import incoming, incoming_by_key
from kdoctor.checks.manifests.input.placing import Incoming, is_update, live_metadata, live_query
from kdoctor.checks.manifests.input.replaced import replaced_by
from kdoctor.model.chart import HelmCommand
from kdoctor.model.check import Code
from kdoctor.model.findings import Finding, Fix
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot, all_of
from kdoctor.model.words import some
from kdoctor.resources.pod_inputs import named_in
from kdoctor.resources.volumes import ClaimSet

CODES = {
    "manifest-reuses-claim": Code(
        "A new workload would use a claim that exists already, with its data. It is a warning if "
        "the workload also gets a new Secret: a database keeps its old password in its data, and "
        "then refuses the one that the chart has just generated.",
        "To keep the data, set the old password in the values. To start afresh, choose another "
        "release name, or back the claim up and remove it.",
    ),
}
_CLAIM = "PersistentVolumeClaim"
_WORKLOADS = (("apps", "StatefulSet"), ("apps", "Deployment"))


def run(snapshot: Snapshot) -> list[Finding]:
    if snapshot.options.change.offline:
        return []
    workloads = (each for each in incoming(snapshot) if each.ref.key[:2] in _WORKLOADS)
    return all_of(_taken_up(snapshot, each) for each in workloads)


def _taken_up(snapshot: Snapshot, item: Incoming) -> Iterator[Finding]:
    query = live_query(snapshot, item)
    if not (query and snapshot.has(query)) or live_metadata(snapshot, item):
        return
    named = [each.split("/", 1) for each in sorted({*named_in(item.manifest.body.get("spec"))})]
    secrets = [name for kind, name in named if kind == "Secret" and _is_new(snapshot, item, name)]
    if not (claims := _claims(snapshot, item, {name for kind, name in named if kind == _CLAIM})):
        return
    code, says = "manifest-reuses-claim", f"would take up {some(claims)}, with the old data"
    details = {"claims": [each.name for each in claims], "secrets": secrets}
    if not secrets:
        yield item.finding(code, "info", says, details=details)
        return
    yield item.finding(
        code,
        "warning",
        f"{says}, but gets the new Secret {some(secrets)}",
        "a password that is generated now does not match the one that the data was written with",
        details=details,
        fix=Fix.manual(
            "To keep the data, set the old password in the values. To start afresh, choose "
            "another release name"
        ),
    )


def _claims(snapshot: Snapshot, item: Incoming, named: set[str]) -> list[ObjectRef]:
    """A claim that is mounted by name and is not in the manifests was chosen on purpose."""
    maker, home = item.manifest.shaped(ClaimSet), item.ref.namespace
    own = (incoming_by_key(snapshot).get(("", _CLAIM, home, name)) for name in sorted(named))
    found = [each.ref for each in own if each and is_update(snapshot, each)]
    if maker and maker.stems:
        query = Objects("persistentvolumeclaims", KubeObject, home, optional="claims that are left")
        found += [
            each.ref("", _CLAIM) for each in snapshot.objects(query) if maker.makes(each.name)
        ]
    installation = replaced_by(snapshot, item)
    return [each for each in found if not (installation and each.key in installation.members)]


def _is_new(snapshot: Snapshot, item: Incoming, name: str) -> bool:
    """Whether the Secret may come to hold a password that nobody has seen yet."""
    secret = incoming_by_key(snapshot).get(("", "Secret", item.ref.namespace, name))
    command = snapshot.options.change.command
    if isinstance(command, HelmCommand) and command.chart and name in command.chart.fixed_secrets:
        return False
    is_opaque = secret and (secret.manifest.body.get("type") or "Opaque") in (
        "Opaque",
        "kubernetes.io/basic-auth",
    )
    return bool(secret and is_opaque and not is_update(snapshot, secret))
