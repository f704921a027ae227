"""Keep the cores busy with tests: their order, and hints that make Linux switch tasks less."""

import os
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

_TIMER_SLACK = Path("/proc/self/timerslack_ns")


def lengthy_first(items, workers):
    """xdist deals each worker one slice. A lengthy test that began last would run alone."""
    lengthy = [each for each in items if each.get_closest_marker("lengthy")]
    rest = (each for each in items if each not in lengthy)
    ordered = []
    for worker in range(workers):
        size = (len(items) - len(ordered)) // (workers - worker)
        ordered += (own := lengthy[worker::workers])
        ordered += islice(rest, max(size - len(own), 0))
    return ordered


def run_as_batch():
    """Child processes inherit this."""
    with suppress(AttributeError, OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        _TIMER_SLACK.write_text("1000000")


@contextmanager
def lazy_timers():
    """What starts meanwhile may oversleep by 25 ms. An idle server's timers then wake together."""
    usual = None
    with suppress(OSError):
        usual = _TIMER_SLACK.read_text()
        _TIMER_SLACK.write_text("25000000")
    try:
        yield
    finally:
        if usual:
            with suppress(OSError):
                _TIMER_SLACK.write_text(usual)
