"""Run a command as in a pod: with a service account's files mounted, and no kubeconfig."""

import tempfile
from pathlib import Path

MOUNTED_AT = "/var/run/secrets/kubernetes.io/serviceaccount"
_MOUNT = f"""
mount -t tmpfs tmpfs /var/run && mkdir -p {MOUNTED_AT} && mount --bind "$0" {MOUNTED_AT} &&
exec "$@"
"""


def service_account(cluster, token, namespace):
    """A folder with what a kubelet would mount."""
    folder = Path(tempfile.mkdtemp(dir=Path.cwd()))
    cluster.authority.save(folder, "ca")
    (folder / "token").write_text(token)
    (folder / "namespace").write_text(namespace)
    return folder


def in_pod(cluster, account):
    """The words to put before a command. The mounts are private to its mount namespace."""
    address = ["KUBERNETES_SERVICE_HOST=127.0.0.1", f"KUBERNETES_SERVICE_PORT={cluster.port}"]
    unshare = ["unshare", "--user", "--map-root-user", "--mount"]
    return [*unshare, "sh", "-c", _MOUNT, account, "env", *address]
