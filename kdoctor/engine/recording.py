"""Gather enough for later offline runs, whatever flags they are given."""

from dataclasses import replace

from kdoctor.engine.examination import Examination, examine
from kdoctor.engine.gather import fetch
from kdoctor.engine.registry import Registry
from kdoctor.evidence.removed_apis import minor_of
from kdoctor.evidence.services import SERVICES
from kdoctor.evidence.workloads import PODS
from kdoctor.model.options import Options
from kdoctor.model.source import Source


def record(source: Source, registry: Registry, exclude: tuple[str, ...]) -> Examination:
    snapshot = source.open(Options(exclude=exclude))
    # Naming a target makes `upgrade` read its inputs too.
    options = Options(exclude=exclude, target_minor=minor_of(snapshot.cluster.version))
    snapshot = fetch(source, replace(snapshot, options=options), [PODS, SERVICES])
    return examine(source, snapshot, registry, ())
