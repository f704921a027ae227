"""Work that several threads may need, and that only one of them should do."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

T = TypeVar("T")


class Once:
    """Whichever thread asks first does the work. One of the `failures` is remembered too."""

    def __init__(self, *failures: type[Exception]) -> None:
        self._failures = failures
        self._locks: dict[Hashable, threading.Lock] = {}
        self._outcomes: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, work: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._outcomes:
                try:
                    self._outcomes[key] = work()
                except self._failures as error:
                    self._outcomes[key] = error
        if isinstance(outcome := self._outcomes[key], self._failures):
            raise outcome
        return cast(T, outcome)
