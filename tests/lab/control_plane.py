"""etcd, kube-apiserver and kube-controller-manager, on loopback."""

import json
import os
import secrets
import subprocess
from contextlib import nullcontext, suppress
from pathlib import Path

import urllib3
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from kdoctor.kube.rehearsal.server import ETCD_CLIENTS, Servers
from tests.lab.api import Api, ApiError
from tests.lab.certificates import issue
from tests.lab.scheduling import lazy_timers
from tests.lab.tools import tools_dir

CONTROLLERS = "namespace,garbagecollector,pvc-protection,pv-protection,clusterrole-aggregation"
CONTROLLERS += ",disruption"
# Several control planes share few cores. This saves a third of their CPU time, for 150 MB each.
THRIFTY = {"GOMAXPROCS": "1", "GOGC": "400", "ETCD_UNSAFE_NO_FSYNC": "true"}


class ControlPlane:
    """A context manager. `admin` may do anything; `limited` only what a test grants it."""

    def __init__(self, folder, version=None, flags=(), tuning=THRIFTY):
        self.folder, self._flags = folder, flags
        self._tuning = tuning
        self.bin = tools_dir(version)
        self.tokens = {user: secrets.token_hex(16) for user in ("admin", "limited")}
        self.authority = issue("kdoctor-lab")
        self.ca_file, _ = self.authority.save(folder, "ca")
        self._servers = Servers(self.bin, folder, environment=tuning)
        self.port, self.server, self.minor = (
            self._servers.port,
            self._servers.url,
            self._servers.minor,
        )
        self.api = Api(self.server, self.ca_file, self.tokens["admin"])
        self.kubeconfig = self.write_kubeconfig("kubeconfig", self.tokens["admin"])

    def __enter__(self):
        try:
            with lazy_timers() if self._tuning else nullcontext():
                self._start_api_server()
                self.start_controllers()
        except BaseException:
            self._servers.close()
            raise
        return self

    def __exit__(self, *_):
        self._servers.close()

    def write_kubeconfig(self, name, token, server=None):
        path = self.folder / name
        cluster = {
            "server": server or self.server,
            "certificate-authority-data": self.authority.bundle,
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "lab", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        }
        path.touch(0o600)
        path.write_text(json.dumps(config))
        return path

    @property
    def environment(self):
        """An environment that knows this cluster and nothing of the user's own."""
        return {
            "PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.folder),
            "KUBECONFIG": str(self.kubeconfig),
            **self._tuning,
        }

    def run(self, *command, stdin=None, check=True):
        """Run kubectl or Helm against this cluster."""
        done = subprocess.run(
            [str(word) for word in command],
            env=self.environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    def stored_keys(self):
        """The key of everything in etcd."""
        command = [self.bin / "etcdctl", "--endpoints", ETCD_CLIENTS, "get", "--keys-only"]
        keys = subprocess.check_output(
            [*command, "--prefix", "/registry/"], cwd=self.folder, env=THRIFTY, text=True
        )
        return set(filter(None, keys.splitlines()))

    def stop_controllers(self):
        self._stop("kube-controller-manager")

    def restart(self, between):
        """`between` is given the folder of etcd's data, while nothing runs."""
        for program in reversed([*self._servers.processes]):
            self._stop(program)
        for left in filter(Path.is_socket, self.folder.iterdir()):
            left.unlink()
        between(self.folder / "etcd")
        self._start_api_server()
        self.start_controllers()

    def _stop(self, program):
        process = self._servers.processes.pop(program)
        process.kill()
        process.wait()

    def restart_controllers(self):
        self.stop_controllers()
        self.start_controllers()

    def discover_types(self):
        """Left alone, the garbage collector takes half a minute to find a new type."""
        self.restart_controllers()

    def cpu_seconds(self):
        """What the control plane has used so far."""
        stats = (
            Path(f"/proc/{each.pid}/stat").read_text() for each in self._servers.processes.values()
        )
        ticks = sum(int(field) for stat in stats for field in stat.split()[13:15])
        return ticks / os.sysconf("SC_CLK_TCK")

    def _wait_for(self, condition, what):
        def ready():
            with suppress(ApiError, urllib3.exceptions.HTTPError):
                return condition()

        self._servers.wait_for(ready, what)

    def _start_api_server(self):
        cert, key = issue("api", by=self.authority, hosts=["127.0.0.1", "localhost"]).save(
            self.folder, "api"
        )
        signing_key = self.folder / "service-accounts.key"
        signing_key.write_bytes(
            rsa.generate_private_key(65537, 2048).private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.TraditionalOpenSSL,
                serialization.NoEncryption(),
            )
        )
        tokens = self.folder / "tokens.csv"
        tokens.write_text(
            f"{self.tokens['admin']},admin,1,system:masters\n{self.tokens['limited']},limited,2\n"
        )
        self._servers.boot(
            signing_key,
            tokens,
            "--disable-admission-plugins=ServiceAccount",
            f"--client-ca-file={self.ca_file}",
            f"--tls-cert-file={cert}",
            f"--tls-private-key-file={key}",
            *self._flags,
        )
        self._wait_for(lambda: self.api.request("GET", "/readyz"), "kube-apiserver")
        self._wait_for(
            lambda: self.api.find("/api/v1/namespaces/default/services/kubernetes"), "bootstrap"
        )

    def start_controllers(self, controllers=CONTROLLERS):
        self._servers.start(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            f"--controllers={controllers}",
            *(["--port=0"] if self.minor < 22 else []),
        )
        admin = "/apis/rbac.authorization.k8s.io/v1/clusterroles/admin"
        self._wait_for(lambda: self.api.find(admin)["rules"], "kube-controller-manager")
