"""An object that has outlived its installation, and the product that it belongs to."""

from collections.abc import Iterable
from typing import NamedTuple

from kdoctor.checks.leftovers.running import has_ended, release_of
from kdoctor.facts.installations.gitops import is_managed
from kdoctor.facts.objects.deletion_state import deletion_of
from kdoctor.model.shapes import Entry
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.namespaces import is_missing

_PRODUCT_LABELS = [f"app.kubernetes.io/{key}" for key in ("instance", "part-of", "name")]


class Leftover(NamedTuple):
    entry: Entry
    product: str
    why: str  # a clause


def product_in(labels: dict[str, str]) -> str | None:
    # Kubebuilder makes each object an instance of its own.
    keys = _PRODUCT_LABELS[1:] if "app.kubernetes.io/created-by" in labels else _PRODUCT_LABELS
    return next((labels[key] for key in keys if labels.get(key)), None)


def product_labels(labels: dict[str, str]) -> set[str]:
    return {labels[key] for key in _PRODUCT_LABELS if labels.get(key)}


def installation_names(leftovers: Iterable[Leftover]) -> dict[str, str]:
    """Charts label only some of their objects with the instance; this names the rest by it."""
    return {
        name: each.product
        for each in leftovers
        if _PRODUCT_LABELS[0] in each.entry.metadata.labels
        for name in product_labels(each.entry.metadata.labels)
    }


def is_unattended(snapshot: Snapshot, entry: Entry) -> bool:
    """Whether nothing is known to own it, to manage it, or to be deleting it."""
    release = release_of(entry.metadata)
    return stands_alone(snapshot, entry) and (release is None or has_ended(snapshot, release))


def stands_alone(snapshot: Snapshot, entry: Entry) -> bool:
    """Like `is_unattended`, but whatever has become of its Helm release."""
    meta = entry.metadata
    if meta.owner_references or is_managed(meta) or "kubernetes.io/bootstrapping" in meta.labels:
        return False
    return not (deletion_of(snapshot, entry) or is_missing(snapshot, meta.namespace))
