"""The headers that ask the API server to act as someone else."""

from urllib.parse import quote

from urllib3 import HTTPHeaderDict

from kdoctor.kube.login.schema import User
from kdoctor.model.errors import KdoctorError


def impersonation_headers(user: User) -> HTTPHeaderDict:
    wanted = [("User", user.as_user), ("Uid", user.as_uid)]
    wanted += [("Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        wanted += [(f"Extra-{quote(key, safe='')}", value) for value in values]
    headers = HTTPHeaderDict()
    for name, value in wanted:
        if not value.isprintable():
            raise KdoctorError(f"cannot impersonate {value!r}: it holds a control character")
        if value:
            # Python sends headers as Latin-1, and the server reads them as UTF-8.
            headers.add(f"Impersonate-{name}", value.encode().decode("latin-1"))
    if headers and not user.as_user:
        raise KdoctorError("impersonating a group, uid or extra needs a user too; pass --as")
    return headers
