"""Reads kubectl's preferences file, kuberc."""

import os
from pathlib import Path
from typing import TypeVar

import msgspec

from kdoctor.files.quick_yaml import load
from kdoctor.files.text import read_text
from kdoctor.model.errors import KdoctorError
from kdoctor.model.shapes import without_nulls

T = TypeVar("T")


def read_kuberc(shape: type[T]) -> tuple[Path, list[T]]:
    """Its path and its documents. It has none if it is turned off, or not named and not there."""
    named = os.getenv("KUBERC")
    # A pod's user may have no home, or one that it cannot enter.
    path = Path(named or os.path.expanduser("~/.kube/kuberc"))  # noqa: PTH111
    is_off = named == "off" or os.getenv("KUBECTL_KUBERC", "").lower() == "false"
    if is_off or not (named or os.path.lexists(path)):
        return path, []
    try:
        documents = without_nulls(load(read_text(path), str(path)))
        return path, [msgspec.convert(each, shape) for each in documents]
    except KdoctorError as error:
        raise KdoctorError(f"the kuberc cannot be used: {error}") from None
    except msgspec.ValidationError as error:
        raise KdoctorError(f"{path} is not a valid kuberc: {error}") from None
