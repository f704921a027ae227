"""What the user's own helm or kubectl command says about a change, and the chart that it names."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

ValueKey = tuple[str, ...]  # ("image", "tag")


class Chart(Struct, frozen=True, kw_only=True):
    name: str
    version: str
    kube_version: str = ""  # a constraint, such as ">=1.25.0-0"
    # Of the keys that are set or reused, each with its first part that means nothing to the chart.
    unknown_keys: dict[ValueKey, ValueKey] = {}
    record_bytes: int = 0  # an estimate, or 0 if it is surely small
    crd_files: int = 0  # in crds/ folders, also of subcharts that are turned off
    has_separated_crds: bool = True  # each file of crds/ starts with ---, which Helm 3 does not add
    fixed_secrets: frozenset[str] = frozenset()  # those known to render the same each time


class HelmCommand(Struct, frozen=True, kw_only=True):
    """`helm install` or `helm upgrade`. It holds the keys of values, and never a value."""

    action: Literal["install", "upgrade"]  # what Helm will do, also for `upgrade --install`
    release: str
    namespace: str
    major: Literal[3, 4]  # of the user's Helm
    chart_words: tuple[str, ...]  # as `helm show crds` takes them: ("a/b", "--version", "1.2")
    set_keys: tuple[ValueKey, ...] = ()  # by --values, --set and their like
    reused_keys: tuple[ValueKey, ...] = ()  # of the release's own values, where Helm reuses them
    keeps_old_defaults: bool = False  # --reuse-values
    server_side: bool | None = None  # Helm 4's --server-side. None: its default, or "auto".
    skip_crds: bool = False
    no_hooks: bool = False
    create_namespace: bool = False
    take_ownership: bool = False
    force_replace: bool = False  # --force in Helm 3
    force_conflicts: bool = False
    undoes_a_failure: bool = False  # --atomic, --rollback-on-failure
    chart: Chart | None = None  # `with_chart` reads it


class Pruning(Struct, frozen=True, kw_only=True):
    """`kubectl apply --prune`."""

    selector: str = ""  # empty with --all
    allowlist: tuple[str, ...] = ()  # each as GROUP/VERSION/KIND, with `core` for no group
    applyset: str = ""  # as --applyset has it: [RESOURCE][.GROUP]/NAME


class KubectlApply(Struct, frozen=True, kw_only=True):
    server_side: bool = False
    field_manager: str = ""  # empty: kubectl's default
    force_conflicts: bool = False
    force: bool = False  # it deletes and creates an object that cannot be patched
    strict: bool = True  # False with --validate=false, ignore or warn
    pruning: Pruning | None = None


def keys_of(values: object) -> tuple[ValueKey, ...]:
    """Down to the leaves. A list is one leaf, since Helm replaces it whole."""
    return tuple(_keys(values, ()))


def _keys(values: object, above: ValueKey) -> Iterator[ValueKey]:
    if isinstance(values, dict) and values:
        for key, each in values.items():
            yield from _keys(each, (*above, str(key)))
    elif above and values is not None:  # null only removes a default
        yield above
