"""What checks, codes and finalizers mean, for `kdoctor explain`."""

from collections.abc import Iterator, Sequence

from kdoctor.facts.objects.catalogue import built_in, entries_for
from kdoctor.model.check import Check, Code
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.rules import KnownFinalizer
from kdoctor.output.lines import Line

_GRADES = {
    "bookkeeping": "routine once its controller is gone",
    "leaks-in-cluster": "routine once its controller is gone",
    "leaks-external": "always risky",
    "data-loss": "always risky",
    "kubernetes": "never done by kdoctor: fix what it waits for",
}


def explain(
    topic: str | None, checks: Sequence[Check], own: tuple[KnownFinalizer, ...]
) -> Iterator[Line]:
    codes = {name: code for check in checks for name, code in check.codes.items()}
    check = next((each for each in checks if each.name == topic), None)
    if topic is None:
        yield from (Line(each.summary, label=f"{each.name:14}", style="bold") for each in checks)
        yield Line()
        yield Line("`kdoctor explain NAME` explains a check, a finding's code or a finalizer.")
    elif check:
        yield Line(check.summary, label=f"{check.name}: ", style="bold")
        for name, code in check.codes.items():
            yield from (Line(), *_code(name, code))
    elif topic in codes:
        yield from _code(topic, codes[topic])
    elif entries := entries_for(topic, own):
        yield from _finalizer(topic, entries)
    else:
        topics = [*(each.name for each in checks), *codes, *(each.name for each in built_in())]
        hint = did_you_mean(topic, topics)
        raise KdoctorError(f"{topic!r} is no check, code or finalizer that kdoctor knows{hint}.")


def _code(name: str, code: Code) -> Iterator[Line]:
    yield Line(name, style="bold")
    yield Line(code.meaning, 2)
    yield Line(code.cure, 2, "By hand: ")


def _finalizer(name: str, entries: list[KnownFinalizer]) -> Iterator[Line]:
    yield Line(name, style="bold")
    for number, known in enumerate(entries):
        if known.kinds:
            yield from (Line(", ".join(known.kinds), 2, f"{'On:':13}"), *_facts(known), Line())
        else:
            yield from [Line("any other kind", 2, f"{'On:':13}")] if number else ()
            yield from _facts(known)
            return
    yield Line("On any other kind it is unknown, so stripping it is risky.", 2)


def _facts(known: KnownFinalizer) -> Iterator[Line]:
    facts = {
        "Owner": known.owner,
        "Cleanup": known.cleanup + (" (destructive)" if known.destructive else ""),
        "If stripped": known.if_stripped,
        "Risk": known.risk
        + (f", only on objects annotated {known.only_if}" if known.only_if else ""),
        "Stripping": _grade(known),
        "Source": known.source,
    }
    yield from (Line(fact, 2, f"{label + ':':13}") for label, fact in facts.items() if fact)


def _grade(known: KnownFinalizer) -> str:
    if known.only_if and known.risk in ("leaks-external", "data-loss"):
        return f"risky on objects annotated {known.only_if}; otherwise {_GRADES['bookkeeping']}"
    return _GRADES[known.risk]
