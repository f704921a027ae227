"""Manifests that kubectl applied."""

from kdoctor.analysis.installations.installation import Installation
from kdoctor.model.refs import Key, ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import count
from kdoctor.resources.sweep import by_key


def is_a_path(written: str) -> bool:
    return (
        written == "-"
        or written.startswith((".", "/"))
        or written.endswith((".yaml", ".yml", ".json"))
    )


def applied(snapshot: Snapshot, path: str) -> Installation:
    """kubectl deletes all that they name, whatever marks it bears."""
    change = snapshot.options.change
    keys: set[Key] = set()
    for each in change.uninstalled:
        if (resource := snapshot.discovery.of_kind(each.group, each.kind)) and not each.draft:
            home = each.namespace or change.home or snapshot.default_namespace
            keys.add((each.group, each.kind, home if resource.namespaced else None, each.name))
    absent = len(keys - by_key(snapshot).keys())
    # kubectl refuses -n for a manifest that names another namespace.
    is_placed = {each.namespace for each in change.uninstalled} <= {None, change.home}
    words = "delete", "--ignore-not-found", "--recursive", "-f", path
    return Installation(
        ref=ObjectRef("", "Manifests", None, path),
        title="the manifests" if path == "-" else f"the manifests in {path}",
        noun="installation",
        objects=frozenset(keys),
        removal=snapshot.options.command(
            "kubectl", *words, namespace=change.home if is_placed else None
        ),
        to_keep="leave it out of the manifests that you delete",
        caveats=(f"the cluster lacks {count(absent, 'object')} of them; is -n right?",)
        * bool(absent),
    )
