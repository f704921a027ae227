"""Parse URLs, with errors that do not quote them: they can hold a password."""

from contextlib import suppress
from urllib.parse import unquote

from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from kdoctor.model.errors import KdoctorError


def parse(text: str, what: str, schemes: tuple[str, ...] = ("http", "https")) -> Url:
    """As in kubectl, a bare `host:port` means plain HTTP."""
    with suppress(LocationParseError):
        url = parse_url(text if "://" in text else f"http://{text}")
        if url.host and url.scheme in schemes:
            return url
    raise KdoctorError(f"{what} is not a valid URL with one of the schemes {', '.join(schemes)}")


def base(url: Url) -> str:
    """Scheme, host, port and path, with no trailing slash."""
    return Url(url.scheme, None, url.host, url.port, url.path).url.rstrip("/")


def user_and_password(url: Url) -> tuple[str, str]:
    user, _, password = (url.auth or "").partition(":")
    return unquote(user), unquote(password)
