"""Run a command as in a pod, with a service account's files mounted; and a pod that lingers."""

import tempfile
from pathlib import Path

from tests.lab import objects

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


def terminating_pod(api, account):
    """An operator's pod in `ops`, at the start of a grace period of an hour."""
    spec = {
        "serviceAccountName": account,
        "nodeName": "node-1",
        "terminationGracePeriodSeconds": 3600,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    }
    pod = objects.pod(f"ops/{account}-5d4f7-x2x9z", spec)
    restricted = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    pod["spec"]["containers"][0]["securityContext"] = restricted
    api.set_status(api.create(pod), phase="Running")
    api.delete(pod)
    return pod
