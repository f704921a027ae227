"""Group items by a key, and follow links between them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")
V = TypeVar("V")
K = TypeVar("K", bound=Hashable)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def by_first(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    """Each key with all its values."""
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)


def distinct(items: Iterable[T], key: Callable[[T], Hashable]) -> list[T]:
    """The first item for each key."""
    return [alike[0] for alike in grouped(items, key).values()]


def in_turn(groups: Iterable[list[T]]) -> list[T]:
    """The first of each group, then the second of each, and so on."""
    return [each for row in zip_longest(*groups) for each in row if each is not None]


def reach(start: Iterable[K], neighbours: Callable[[K], Iterable[K]]) -> dict[K, None]:
    """`start` and all that can be reached from it, as an ordered set."""
    seen = dict.fromkeys(start)
    queue = list(seen)
    for item in queue:  # which grows
        new = [each for each in dict.fromkeys(neighbours(item)) if each not in seen]
        seen |= dict.fromkeys(new)
        queue += new
    return seen
