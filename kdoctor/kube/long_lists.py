"""Cut a long list of metadata into short ones, so that its text is never in memory all at once.

The watch cache does not page, and sends 6 kB for each pod.
"""

import re
from collections.abc import Iterator

_HEAD = re.compile(
    rb'\{"kind":"PartialObjectMetadataList","apiVersion":"[^"]*","metadata":\{[^{}]*\},"items":\['
)
# A string cannot hold this, since its quotes would be escaped.
_NEXT_ITEM = b',{"kind":"PartialObjectMetadata",'


def short_lists(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Each is a whole list. What is not written as the API server writes it stays in one piece."""
    pending = next(chunks, b"")
    if not (head := _HEAD.match(pending)):
        yield b"".join([pending, *chunks])
        return
    for chunk in chunks:
        items, separator, rest = chunk.partition(_NEXT_ITEM)
        if separator:
            yield b"".join([pending, items, b"]}"])
            pending = b"".join([head[0], separator[1:], rest])
        else:
            pending += chunk
    yield pending
