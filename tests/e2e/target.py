"""The cluster and the image that the caller names. `python -m tests.e2e.target` checks them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

USAGE = """\
make e2e installs and deletes things, so it needs a throwaway cluster, and kdoctor's image in it:
  kind create cluster --kubeconfig e2e.kubeconfig
  docker build -t kdoctor:e2e . && kind load docker-image kdoctor:e2e
  make e2e E2E_KUBECONFIG=e2e.kubeconfig E2E_IMAGE=kdoctor:e2e
It never uses KUBECONFIG or ~/.kube/config."""

IMAGE = os.environ.get("E2E_IMAGE", "")
KUBECONFIG = Path(os.environ.get("E2E_KUBECONFIG", "")).expanduser().absolute()


def environment():
    """Variables such as HELM_KUBEAPISERVER would overrule the kubeconfig."""
    others = {k: v for k, v in os.environ.items() if not k.startswith(("HELM_", "KUBE"))}
    return others | {"KUBECONFIG": str(KUBECONFIG), "KUBERC": "off"}


def problem():
    """Why the tests must not run, if so. Contacts no cluster."""
    if unset := [name for name in ("E2E_KUBECONFIG", "E2E_IMAGE") if not os.environ.get(name)]:
        return f"Set {' and '.join(unset)}."
    if not KUBECONFIG.is_file():
        return f"E2E_KUBECONFIG names no file: {KUBECONFIG}"
    default = Path.home() / ".kube/config"
    if default.exists() and KUBECONFIG.samefile(default):
        return "E2E_KUBECONFIG is the default kubeconfig. Give the cluster a file of its own."
    if missing := [name for name in ("kubectl", "helm") if not shutil.which(name)]:
        return f"Put {' and '.join(missing)} on the PATH."
    # With no context, kubectl and Helm would try localhost:8080.
    view = ["kubectl", "config", "view", "--minify", "-o=jsonpath={.clusters[0].cluster.server}"]
    if not subprocess.run(view, env=environment(), capture_output=True).stdout:
        return f"{KUBECONFIG} has no current context that names a server."
    return None


if __name__ == "__main__" and (why := problem()):
    sys.exit(f"{why}\n{USAGE}")
