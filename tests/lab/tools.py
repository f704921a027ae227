"""Install etcd, Kubernetes and Helm from conda-forge into the user's cache."""

import asyncio
import fcntl
import os
import subprocess
import sys
from pathlib import Path

import platformdirs


def tools_dir(kubernetes=None, helm=None):
    """The bin folder for $KUBERNETES_VERSION and $HELM_VERSION; by default the newest."""
    kubernetes = kubernetes or os.environ.get("KUBERNETES_VERSION", "")
    helm = helm or os.environ.get("HELM_VERSION", "")
    cache = Path(os.environ.get("KDOCTOR_LAB_TOOLS") or platformdirs.user_cache_dir("kdoctor-lab"))
    prefix = cache / f"kubernetes-{kubernetes or 'newest'}-helm-{helm or 'newest'}"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            versions = {
                "etcd": "",
                "kubernetes-server": kubernetes,
                "kubernetes-client": kubernetes,
                "kubernetes-helm": helm,
            }
            specs = [
                f"{name} {version}.*" if version else name for name, version in versions.items()
            ]
            # In a process of its own, since rattler's threads do not mix with forking.
            subprocess.run([sys.executable, __file__, prefix, *specs], check=False)
            if not (prefix / "installed").exists():
                raise RuntimeError(f"could not install {', '.join(specs)} from conda-forge")
    return prefix / "bin"


async def _install(prefix, specs):
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)
    (prefix / "installed").touch()


if __name__ == "__main__":
    asyncio.run(_install(Path(sys.argv[1]), sys.argv[2:]))
