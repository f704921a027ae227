"""Check several contexts side by side. Each has its own login, and fails by itself."""

import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from fnmatch import fnmatchcase

from kdoctor.kube.concurrency import side_by_side
from kdoctor.model.errors import KdoctorError
from kdoctor.model.report import Fleet, Report
from kdoctor.model.source import Progress
from kdoctor.model.words import some

_AT_ONCE = 8  # each holds a whole cluster in memory


def check_fleet(
    globs: Sequence[str],
    known: Sequence[str],
    check: Callable[[str], Report],
    progress: Progress,
    in_turn: bool,
) -> Fleet:
    """`in_turn` keeps the work on the main thread, where Ctrl-C can stop what it has started."""
    matches = {g: [name for name in known if name == g or fnmatchcase(name, g)] for g in globs}
    contexts = sorted({name for names in matches.values() for name in names})
    if not contexts:
        has = some(sorted(known), 10) or "none"
        raise KdoctorError(
            f"No context matches {some(map(repr, globs))}. The kubeconfig has: {has}."
        )

    def attempt(context: str) -> Report | str:
        try:
            return check(context)
        except KdoctorError as error:
            return str(error)
        except Exception as error:  # it must not cost the other contexts their reports
            return f"Internal error, {type(error).__name__}: {error}"

    def count(done: int) -> None:
        progress("Checking contexts", done, len(contexts))

    # Each check redirects stdout too, and threads would restore it in the wrong order.
    with redirect_stdout(sys.stderr):
        results = (
            [*map(attempt, contexts)]
            if in_turn
            else side_by_side(attempt, contexts, count, _AT_ONCE)
        )
    failed = {c: each for c, each in zip(contexts, results, strict=True) if isinstance(each, str)}
    # A mistyped glob beside a good one must not pass for healthy clusters.
    failed |= {glob: "No context matches this." for glob, names in matches.items() if not names}
    return Fleet(tuple(each for each in results if isinstance(each, Report)), failed)
