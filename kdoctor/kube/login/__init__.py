"""Log in as kubectl does: from a kubeconfig, or a pod's service account, to a connection pool."""

from collections.abc import Sequence
from pathlib import Path

from kdoctor.kube.login.profile import find_profile
from kdoctor.kube.login.session import Login

__all__ = ["Login", "log_in"]


def log_in(
    kubeconfig: Path | None, context: str | None, as_user: str | None, as_groups: Sequence[str] = ()
) -> Login:
    """Gather the credentials, or raise KdoctorError. The API server is not contacted."""
    profile = find_profile(kubeconfig, context)
    user = profile.user
    user.as_user = as_user or user.as_user
    user.as_groups = list(as_groups) or user.as_groups
    return Login(profile)
