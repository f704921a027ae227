"""Turn the server's JSON into shapes."""

from collections.abc import Callable
from typing import TypeVar

import msgspec

from kdoctor.model.shapes import to_shape

T = TypeVar("T")


def decoder(shape: type[T]) -> Callable[[bytes], T]:
    def decode(body: bytes) -> T:
        try:
            return msgspec.json.decode(body, type=shape)
        except msgspec.ValidationError:  # rare, so the slow way is fine
            return to_shape(msgspec.json.decode(body), shape)

    return decode
