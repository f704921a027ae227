"""etcd, kube-apiserver and kube-controller-manager, on loopback."""

import ctypes
import json
import os
import re
import secrets
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import urllib3
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.lab.api import Api, ApiError
from tests.lab.certificates import issue
from tests.lab.tools import tools_dir
from tests.lab.waiting import until

CONTROLLERS = "namespace,garbagecollector,pvc-protection,pv-protection,clusterrole-aggregation"


def _free_ports(how_many):
    """Ports below the ephemeral range, so that no outgoing connection takes one first."""
    ports = set()
    while len(ports) < how_many:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port := 12000 + secrets.randbelow(20000)))
            ports.add(port)
    return ports


def _die_with_parent():
    ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG


class ControlPlane:
    """A context manager. `admin` may do anything; `limited` only what a test grants it."""

    def __init__(self, folder, version=None):
        self.folder = folder
        self.bin = tools_dir(version)
        self.tokens = {user: secrets.token_hex(16) for user in ("admin", "limited")}
        self.authority = issue("kdoctor-lab")
        self.ca_file, _ = self.authority.save(folder, "ca")
        self._etcd_port, self._peer_port, self.port = _free_ports(3)
        self.server = f"https://127.0.0.1:{self.port}"
        self.api = Api(self.server, self.ca_file, self.tokens["admin"])
        self.kubeconfig = self.write_kubeconfig("kubeconfig", self.tokens["admin"])
        version = subprocess.check_output([self.bin / "kube-apiserver", "--version"], text=True)
        self.minor = int(re.search(r"v1\.(\d+)", version)[1])
        self._running = ExitStack()
        self._processes = {}

    def __enter__(self):
        with self._running:
            self._start_etcd()
            self._start_api_server()
            self.start_controllers()
            self._running = self._running.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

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

    def stop_controllers(self):
        process = self._processes.pop("kube-controller-manager")
        process.kill()
        process.wait()

    def cpu_seconds(self):
        """What the control plane has used so far."""
        stats = (Path(f"/proc/{each.pid}/stat").read_text() for each in self._processes.values())
        ticks = sum(int(field) for stat in stats for field in stat.split()[13:15])
        return ticks / os.sysconf("SC_CLK_TCK")

    def _start(self, program, *flags):
        log = self._running.enter_context((self.folder / f"{program}.log").open("a"))
        process = subprocess.Popen(
            [self.bin / program, *flags],
            stdout=log,
            stderr=log,
            env={},
            start_new_session=True,
            preexec_fn=_die_with_parent,
        )
        self._processes[program] = process
        self._running.callback(process.wait)
        self._running.callback(process.kill)

    def _wait_for(self, condition, what):
        def ready():
            for program, process in self._processes.items():
                log = self.folder / f"{program}.log"
                assert process.poll() is None, f"{program} ended: {log.read_text()[-2000:]}"
            with suppress(ApiError, urllib3.exceptions.HTTPError):
                return condition()

        until(ready, what, timeout=180)

    def _start_etcd(self):
        client, peer = (f"http://127.0.0.1:{port}" for port in (self._etcd_port, self._peer_port))
        self._start(
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={client}",
            f"--advertise-client-urls={client}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )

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
        self._start(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            # Every Service gets a loopback address, so whatever the server dials stays here.
            "--service-cluster-ip-range=127.77.0.0/16",
            "--authorization-mode=RBAC",
            "--disable-admission-plugins=ServiceAccount",
            "--allow-privileged=true",
            f"--token-auth-file={tokens}",
            f"--client-ca-file={self.ca_file}",
            f"--tls-cert-file={cert}",
            f"--tls-private-key-file={key}",
            f"--service-account-key-file={signing_key}",
            f"--service-account-signing-key-file={signing_key}",
            "--service-account-issuer=https://127.0.0.1",
            *(["--insecure-port=0"] if self.minor < 20 else []),
        )
        self._wait_for(lambda: self.api.request("GET", "/readyz"), "kube-apiserver")
        self._wait_for(
            lambda: self.api.find("/api/v1/namespaces/default/services/kubernetes"), "bootstrap"
        )

    def start_controllers(self):
        self._start(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            f"--controllers={CONTROLLERS}",
            *(["--port=0"] if self.minor < 22 else []),
        )
        admin = "/apis/rbac.authorization.k8s.io/v1/clusterroles/admin"
        self._wait_for(lambda: self.api.find(admin)["rules"], "kube-controller-manager")
