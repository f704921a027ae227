"""Run requests side by side, so that those which hang do not hold up the rest."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_CONCURRENCY = 8
_MOST_CONCURRENCY = 64
_STALL_SECONDS = 0.25


def side_by_side(
    work: Callable[[T], R],
    items: Sequence[T],
    on_done: Callable[[int], None] = lambda _: None,
    concurrency: int | None = None,
) -> list[R]:
    """Results in the order of `items`.

    Eight run at a time. Whenever none finishes for a moment, one more starts, so many hanging
    backends share one timeout. With `concurrency`, just so many run at a time. Each sees the
    caller's context, and so knows which secrets to redact.
    """
    free = threading.Semaphore(concurrency or _CONCURRENCY)
    pool = ThreadPoolExecutor(concurrency or _MOST_CONCURRENCY)
    try:
        futures = []
        for item in items:
            free.acquire(timeout=_STALL_SECONDS)
            futures.append(pool.submit(copy_context().run, work, item))
            futures[-1].add_done_callback(lambda _: free.release())
            on_done(max(0, len(futures) - _CONCURRENCY))
        for done, _ in enumerate(as_completed(futures), start=1):
            on_done(max(done, len(futures) - _CONCURRENCY))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
