"""Gather enough for later offline runs, whatever flags they are given."""

from dataclasses import replace
from datetime import timedelta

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
    # A target makes `upgrade` read its inputs, and a stuck deletion what grades its repair.
    target = minor_of(snapshot.cluster.version)
    options = Options(exclude=exclude, target_minor=target, stuck_after=timedelta())
    snapshot = fetch(source, replace(snapshot, options=options), [PODS, SERVICES])
    return examine(source, snapshot, registry, ())
