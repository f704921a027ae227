"""Finds kubectl's preferences file."""

import os
from pathlib import Path


def kuberc_path() -> Path | None:
    """None if it is turned off, or if none is named and the usual one is not there."""
    named = os.getenv("KUBERC")
    if named == "off" or os.getenv("KUBECTL_KUBERC", "").lower() == "false":
        return None
    # A pod's user may have no home, or one that it cannot enter.
    path = Path(named or os.path.expanduser("~/.kube/kuberc"))  # noqa: PTH111
    return path if named or os.path.lexists(path) else None
