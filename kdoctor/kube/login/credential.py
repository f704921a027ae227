"""What proves who the user is, and until when."""

import base64
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from kdoctor.model.errors import KdoctorError


@dataclass(frozen=True, repr=False)
class KeyPair:
    certificate: bytes
    key: bytes


@dataclass(frozen=True, repr=False)
class Credential:
    authorization: str = ""
    key_pair: KeyPair | None = None
    expires: float = field(default=math.inf, compare=False)


# Gives the newest credential that it can, each time it is called.
Source = Callable[[], Credential]


def bearer(token: str) -> str:
    # Left to the HTTP library, this would be an error that prints the token.
    if not (token.isascii() and token.isprintable()):
        raise KdoctorError("the token holds a line break or another character that cannot be sent")
    return token and f"Bearer {token}"


def basic(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()
