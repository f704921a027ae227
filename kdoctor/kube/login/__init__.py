"""Log in through the `kubernetes` package, corrected where it is unsafe or unlike kubectl."""

from collections.abc import Sequence
from pathlib import Path

from kdoctor.kube.login.overrides import override
from kdoctor.kube.login.session import Login
from kdoctor.model.preflight import Access

__all__ = ["Login", "context_names", "log_in"]


def log_in(
    kubeconfig: Path | None,
    context: str | None,
    as_user: str | None,
    as_groups: Sequence[str] = (),
    access: Access | None = None,
) -> Login:
    """Gather the credentials, or raise KdoctorError. The API server is not contacted."""
    # The package is slow to import, and a run without a cluster has no use for it.
    from kdoctor.kube.login.credentials import Loader
    from kdoctor.kube.login.kubeconfig import find_config

    config = find_config(kubeconfig, context, has_a_server=bool(access and access.server))
    if access:
        override(config.value, access)
    loader = Loader(config)
    loader.user.as_user = as_user or loader.user.as_user
    loader.user.as_groups = list(as_groups) or loader.user.as_groups
    return Login(loader)


def context_names(kubeconfig: Path | None) -> list[str]:
    from kdoctor.kube.login.kubeconfig import find_config

    return [each["name"] for each in find_config(kubeconfig, None)["contexts"]]
