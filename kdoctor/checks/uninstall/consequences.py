"""What the line before a command says that it destroys."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kdoctor.checks.uninstall.data import custom_owner, losses
from kdoctor.facts.deletion.cleanups import cleanup_sentences, set_off_by
from kdoctor.facts.deletion.holds import Hold
from kdoctor.facts.deletion.simulation import Removal, simulate
from kdoctor.facts.installations.installation import Installation
from kdoctor.model.findings import RANK
from kdoctor.model.grouping import grouped
from kdoctor.model.refs import ObjectRef
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.words import some

_MOST_OF_A_KIND = 2


def removal_of(snapshot: Snapshot, refs: Sequence[ObjectRef]) -> Removal:
    keys, nobody = frozenset(each.key for each in refs), ObjectRef("", "", None, "")
    return simulate(snapshot, Installation(ref=nobody, title="", noun="", objects=keys))


def consequences(
    snapshot: Snapshot, removal: Removal, settled: Sequence[Hold] = (), whole: Removal | None = None
) -> Iterator[str]:
    """Whole sentences. Earlier steps have dealt with the finalizers that are `settled`.

    If this is one step of a `whole`, that tells which objects a tool installed.
    """
    done = {(each.entry.ref.key, each.finalizer) for each in settled}
    pending = (
        e for e in set_off_by(snapshot, removal) if (e.entry.ref.key, e.finalizer) not in done
    )
    yield from cleanup_sentences(pending)
    if whole:
        removal = replace(whole, doomed=removal.doomed, gone_before=removal.gone_before)
    lost = [each for each in losses(snapshot, removal, by_its_tool=not whole) if each.part is None]
    lost.sort(key=lambda each: -RANK[each.severity])
    for alike in grouped(lost, lambda each: (each.object.kind, each.severity)).values():
        yield from (each.message for each in alike[:_MOST_OF_A_KIND])
        if rest := alike[_MOST_OF_A_KIND:]:
            yield f"Likewise {some(each.object for each in rest)}."
    told = {each.object.key for each in lost} | {key for key, _ in done}
    if made := [
        entry.ref
        for key, entry in removal.doomed.items()
        if key not in told and custom_owner(snapshot, removal, entry)
    ]:
        yield f"What the operator made goes too: {some(made, 5)}."
