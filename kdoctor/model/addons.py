"""An entry of the table of add-ons, be it built in or from the configuration."""

import datetime
import re
from typing import NamedTuple

from msgspec import Struct

Version = tuple[int, int, int]

ENDLESS = 10**9
_VERSION = r"v?(\d{1,9})\.(\d{1,9})"


class AddOn(Struct, frozen=True, forbid_unknown_fields=True):
    """With neither versions nor `lockstep`, it records that the project makes no statement."""

    name: str
    images: tuple[str, ...] = ()  # how the repositories end whose tag is the add-on's version
    charts: tuple[str, ...] = ()  # those whose appVersion is the add-on's version
    # From its own versions to those of Kubernetes. Outside the first is a warning, and outside the
    # second an error. A minimum in `requires` says nothing about later versions of Kubernetes.
    supports: dict[str, str] = {}
    requires: dict[str, str] = {}
    lockstep: bool = False  # its version 1.N is for Kubernetes 1.N
    retired: str = ""  # a sentence that says when
    source: str = ""
    date: datetime.date | None = None


class Versions(NamedTuple):
    """From one patch release of an add-on to the end of a minor version."""

    first: Version
    last: tuple[int, int]

    def has(self, version: Version) -> bool:
        return self.first <= version and version[:2] <= self.last


class Minors(NamedTuple):
    """Of Kubernetes, with both ends."""

    low: int
    high: int

    def __str__(self) -> str:
        if self.high == ENDLESS:
            return f"1.{self.low} or newer"
        if self.low == self.high:
            return f"1.{self.low}"
        return f"1.{self.low} to 1.{self.high}" if self.low else f"up to 1.{self.high}"


def parse_versions(text: str) -> Versions:
    if found := re.fullmatch(rf"{_VERSION}(?:\.(\d{{1,9}}))?(?:(\+)| *- *{_VERSION})?", text):
        first = int(found[1]), int(found[2]), int(found[3] or 0)
        last = (int(found[5]), int(found[6])) if found[5] else first[:2]
        if first[:2] <= last:
            return Versions(first, (ENDLESS, 0) if found[4] else last)
    raise ValueError("must name versions of the add-on, such as 2.4, 2.4.1, 2.4-2.6 or 2.4+")


def parse_minors(text: str) -> Minors:
    minor = r"v?1\.(\d{1,3})"
    if found := re.fullmatch(rf"<= *{minor}", text):
        return Minors(0, int(found[1]))
    if found := re.fullmatch(rf"{minor}(?:(\+)| *- *{minor})?", text):
        minors = Minors(int(found[1]), ENDLESS if found[2] else int(found[3] or found[1]))
        if minors.low <= minors.high:
            return minors
    raise ValueError("must be versions of Kubernetes, such as 1.30, 1.30-1.34, 1.30+ or <=1.34")
