"""Run requests side by side, so that those which hang do not hold up the rest."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_LANES = 8
_MOST_LANES = 64
_STALL_SECONDS = 0.25


def side_by_side(
    work: Callable[[T], R],
    items: Sequence[T],
    on_done: Callable[[int], None] = lambda _: None,
    lanes: int | None = None,
) -> list[R]:
    """Results in the order of `items`.

    Eight run at a time. Whenever none finishes for a moment, one more lane opens, so many hanging
    backends share one timeout. With `lanes`, just so many run at a time. Each sees the
    caller's context, and so knows which secrets to redact.
    """
    free = threading.Semaphore(lanes or _LANES)
    pool = ThreadPoolExecutor(lanes or _MOST_LANES)
    try:
        futures = []
        for item in items:
            free.acquire(timeout=_STALL_SECONDS)
            futures.append(pool.submit(copy_context().run, work, item))
            futures[-1].add_done_callback(lambda _: free.release())
            on_done(max(0, len(futures) - _LANES))
        for done, _ in enumerate(as_completed(futures), start=1):
            on_done(max(done, len(futures) - _LANES))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
