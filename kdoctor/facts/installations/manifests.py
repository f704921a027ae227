"""Manifests that kubectl applied."""

from kdoctor.facts.installations.installation import Installation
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
    unplaced = False
    for each in change.uninstalled:
        if (resource := snapshot.discovery.of_kind(each.group, each.kind)) and not each.draft:
            home = each.namespace or change.home or snapshot.default_namespace
            keys.add((each.group, each.kind, home if resource.namespaced else None, each.name))
            unplaced |= resource.namespaced and not each.namespace
    absent = len(keys - by_key(snapshot).keys())
    words = "delete", "--ignore-not-found", "--recursive", "-f", path
    # kubectl refuses -n for a manifest that names another namespace.
    named = {each.namespace for each in change.uninstalled} - {None}
    is_placed = named <= {change.home}
    home_flag = change.home if is_placed else None
    removal = snapshot.options.command("kubectl", *words, namespace=home_flag)
    # With `-f -`, it would read the next lines of a paste as its manifests.
    has_no_command = path == "-" or (change.home and not is_placed and unplaced)
    caveat = f"{count(absent, 'object')} of the manifests cannot be found in the cluster; check -n"
    return Installation(
        ref=ObjectRef("", "Manifests", None, path),
        title="the manifests" if path == "-" else f"the manifests in {path}",
        noun="installation",
        objects=frozenset(keys),
        removal="" if has_no_command else removal,
        to_keep="leave it out of the manifests that you delete",
        caveats=(caveat,) if absent else (),
    )
