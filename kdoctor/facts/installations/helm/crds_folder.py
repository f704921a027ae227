"""How to apply by hand the CRDs of a chart's crds/ folder."""

import re
from collections.abc import Collection, Sequence

from kdoctor.model.findings import Fix
from kdoctor.model.release import Release
from kdoctor.model.shell import command_line
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some
from kdoctor.resources.crds import Crd, migration_command, with_all_versions

# Helm 3 prints the files with nothing between them, and kubectl then takes them for one object.
_SEPARATING = """awk '/^apiVersion:/{print "---"}1'"""
_VERSION = re.compile(r"-(v?\d+\.\d+.*)")


def applying_crds(snapshot: Snapshot, chart: Sequence[str], is_separated: bool) -> str:
    show = command_line((), "helm", ("show", "crds", *chart), None)
    words = "apply", "--server-side", "--force-conflicts", "-f", "-"
    apply = snapshot.options.command("kubectl", *words)
    return " | ".join([show, apply] if is_separated else [show, _SEPARATING, apply])


def applying_own_crds(snapshot: Snapshot, release: Release, is_separated: bool = False) -> str:
    """A record does not say where its chart came from. Without a version, Helm takes the newest."""
    version = _VERSION.search(release.chart)
    chart = ("CHART", "--version", version[1]) if version else ("CHART",)
    return applying_crds(snapshot, chart, is_separated or release.server_side)


def migration_first(snapshot: Snapshot, live: Crd, versions: Collection[str]) -> Fix | None:
    """What to do if the server would refuse a CRD that has only these versions."""
    live = with_all_versions(snapshot, live)
    if not (dropped := live.stored_outside(versions)):
        return None
    why = f"The server would refuse the chart's CRD: status.storedVersions has {some(dropped)}"
    migrate = migration_command(snapshot, live.object)
    if live.storage_version not in dropped:
        return Fix.manual(f"{why}. Migrate the stored objects first", migrate)
    return Fix.manual(
        f"{why}. First apply a CRD that keeps {live.storage_version} but stores another version, "
        f"as from a chart in between. Then migrate with `{migrate}`"
    )
