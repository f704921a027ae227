"""Read certificates, keys and tokens, with errors that never quote them."""

import base64
from pathlib import Path

from kdoctor.model.errors import KdoctorError


def is_missing(path: Path) -> bool:
    """A file that is there but out of reach is not missing: reading it says what is wrong."""
    try:
        path.stat()
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError)
    return False


def read_file(path: Path, what: str) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        problem = "it does not exist"
    except OSError as error:
        problem = str(error.strerror).lower()
    except ValueError:
        problem = "its name is not valid"
    raise KdoctorError(f"cannot read {what} {_shown(path)}: {problem}")


def file_or_data(key: str, path: str, data: str) -> bytes:
    """The value of a setting that has two spellings: `key`, a path, and `key-data`, base64."""
    if path and data:
        raise KdoctorError(f"the kubeconfig sets both {key} and {key}-data; keep one")
    if path:
        return read_file(Path(path), f"the {key} file")
    try:
        return base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        raise KdoctorError(f"the kubeconfig's {key}-data is not valid base64") from None


def _shown(path: Path) -> str:
    """A key or token that was pasted where its path belongs must not be echoed."""
    text = str(path)
    looks_pasted = not text.isprintable() or any(mark in text for mark in ("LS0tLS1", "/eyJ"))
    return "(its path looks like a pasted secret)" if looks_pasted else text
