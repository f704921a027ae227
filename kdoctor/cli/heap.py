"""Keep the memory of many threads in one heap."""

import ctypes
import sys
from contextlib import suppress

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """glibc gives each thread a heap, which stays as large as the longest list that it decoded.

    That is a third of the memory for a large cluster, and under the GIL it gains no speed.
    """
    if sys.platform == "linux":
        with suppress(AttributeError, OSError):  # another C library
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
