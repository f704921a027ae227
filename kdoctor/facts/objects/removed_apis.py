"""API versions that Kubernetes has removed, or will.

A version ends with the first release whose server cannot serve it, even with all APIs switched on.
k8s.io/api goes on defining some alpha versions long after that.
"""

from functools import cache
from importlib.resources import files

import msgspec

from kdoctor.model.shapes import Shape


class RemovedApi(Shape, frozen=True):
    api_version: str
    kind: str
    removed_in: int
    replacement: str

    def __str__(self) -> str:
        return (
            f"{self.api_version} {self.kind} is removed in 1.{self.removed_in}; "
            f"replacement: {self.replacement}"
        )


class _Table(Shape, frozen=True):
    through: int
    removals: tuple[RemovedApi, ...]


@cache
def table() -> _Table:
    return msgspec.json.decode(
        files(__package__).joinpath("removed_apis.json").read_bytes(), type=_Table
    )


@cache
def removal_of(api_version: str, kind: str) -> RemovedApi | None:
    matches = (r for r in table().removals if (r.api_version, r.kind) == (api_version, kind))
    return next(matches, None)


def removed_by(minor: int, api_version: str, kind: str) -> RemovedApi | None:
    """Its removal, if that comes with this minor version or an earlier one."""
    removal = removal_of(api_version, kind)
    return removal if removal and removal.removed_in <= minor else None
