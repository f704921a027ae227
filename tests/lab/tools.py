"""Install etcd, Kubernetes, Helm, Flux and Kustomize from conda-forge into the user's cache."""

import fcntl
import os
from pathlib import Path

import platformdirs

from kdoctor.kube.rehearsal.binaries import install
from kdoctor.model.errors import KdoctorError


def tools_dir(kubernetes=None, helm=None):
    """The bin folder for $KUBERNETES_VERSION and $HELM_VERSION."""
    kubernetes = kubernetes or os.environ.get("KUBERNETES_VERSION") or "1.34"
    helm = helm or os.environ.get("HELM_VERSION") or "4"
    versions = {
        "etcd": "",
        "kubernetes-server": kubernetes,
        "kubernetes-client": kubernetes,
        "kubernetes-helm": helm,
    }
    return _installed(f"kubernetes-{kubernetes}-helm-{helm}", versions)


def gitops_tools_dir():
    return _installed("flux-2.8-kustomize-5.8", {"flux": "2.8", "kustomize": "5.8"})


def _installed(name, versions):
    cache = Path(os.environ.get("KDOCTOR_LAB_TOOLS") or platformdirs.user_cache_dir("kdoctor-lab"))
    prefix = cache / name
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not prefix.exists():
            specs = [
                f"{name} {version}.*" if version else name for name, version in versions.items()
            ]
            try:
                install(prefix, specs)
            except KdoctorError:  # one broken download should not fail a whole run
                install(prefix, specs)
    return prefix / "bin"
