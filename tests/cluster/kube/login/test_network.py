"""Server URLs, TLS and proxies."""

import select
import socket
import ssl
from contextlib import suppress
from socketserver import StreamRequestHandler

import pytest
import urllib3

from kdoctor.kube.login import log_in
from tests.lab.certificates import issue
from tests.lab.login import REVIEW, REVIEWS, SECRET, Bench, JsonHandler, encoded, serving, whoami

NO_CA = {"certificate-authority-data": None}
# Never resolved: the test proxies take every request to the control plane.
FAR_AWAY = {"server": "https://api.test:6443", "tls-server-name": "localhost"}


@pytest.fixture
def bench(control_plane, monkeypatch):
    return Bench(control_plane, monkeypatch)


class Mirror(JsonHandler):
    """An API server that names its caller after the request."""

    def answer(self, _):
        user = {"username": self.headers["Authorization"] or "nobody", "uid": self.path}
        return 201, REVIEW | {"status": {"userInfo": user}}


class Tunnel(StreamRequestHandler):
    def relay(self):
        with socket.create_connection(("127.0.0.1", self.server.target)) as far, suppress(OSError):
            other = {far: self.connection, self.connection: far}
            while (ready := select.select(other, [], [])[0][0]) and (data := ready.recv(65536)):
                other[ready].sendall(data)


class HttpProxy(Tunnel):
    def handle(self):
        request, *headers = [line.decode().strip() for line in iter(self.rfile.readline, b"\r\n")]
        logins = [line.split()[-1] for line in headers if "authorization" in line.lower()]
        self.server.seen.append((request.split()[1], *logins))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.relay()


class SocksProxy(Tunnel):
    def handle(self):
        def counted(skip=0):
            return self.rfile.read(self.rfile.read(skip + 1)[-1])

        counted(skip=1)
        self.wfile.write(b"\5\2")  # Asks for a password.
        login = counted(skip=1) + b":" + counted()
        self.wfile.write(b"\1\0")
        host, port = counted(skip=4).decode(), int.from_bytes(self.rfile.read(2), "big")
        self.server.seen.append((f"{host}:{port}", encoded(login)))
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        self.relay()


def server_certificate(authority):
    return issue("server", by=authority, hosts=["127.0.0.1"])


def both_distrust(bench):
    assert "certificate" in bench.kubectl().stderr
    with pytest.raises(urllib3.exceptions.SSLError):
        whoami(log_in(None, None, None))


def test_a_path_prefix_and_basic_auth(bench):
    with serving(Mirror, server_certificate(bench.plane.authority)) as server:
        user = {"username": "ann", "password": "pä:ss"}
        bench.configure(user, {"server": f"{server.url}/k8s/clusters/c-1/?x=1"})
        assert bench.both_arrive() == {
            "username": f"Basic {encoded('ann:pä:ss'.encode())}",
            "uid": f"/k8s/clusters/c-1{REVIEWS}",
        }


def test_a_password_in_the_server_url_is_dropped(bench):
    bench.configure(cluster={"server": bench.plane.server.replace("//", f"//ann:{SECRET}@")})
    login = log_in(None, None, None)
    assert login.server == bench.plane.server
    assert whoami(login)["username"] == "admin"
    assert bench.kubectl().returncode != 0  # It sends the password instead of the token.


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_no_credentials_go_over_plain_http(bench, scheme):
    with serving(Mirror) as server:
        bench.configure(cluster={"server": f"{scheme}127.0.0.1:{server.server_port}"})
        assert bench.both_arrive()["username"] == "nobody"


@pytest.mark.parametrize("trusted", ["root", "intermediate"])
def test_an_intermediate_authority(bench, trusted):
    root = issue("root")
    intermediate = issue("intermediate", by=root, authority=True)
    bundle = encoded(
        "# Zoë's bundle\n".encode()
        + issue("unrelated").pem
        + {"root": root, "intermediate": intermediate}[trusted].pem
    )
    with serving(Mirror, server_certificate(intermediate), intermediate) as server:
        bench.configure(cluster={"server": server.url, "certificate-authority-data": bundle})
        bench.both_arrive()


def test_strict_x509_is_off(bench):
    """The lab's authority has no key usage or key identifiers, like many a real one."""
    bench.configure()
    pool, _ = log_in(None, None, None).session()
    assert not pool.connection_pool_kw["ssl_context"].verify_flags & ssl.VERIFY_X509_STRICT


def test_the_system_is_trusted_only_without_an_authority(bench, monkeypatch):
    bench.configure(cluster=NO_CA)
    both_distrust(bench)
    monkeypatch.setenv("SSL_CERT_FILE", str(bench.plane.ca_file))
    bench.both_arrive()
    bench.configure(cluster={"certificate-authority-data": issue("other").bundle})
    both_distrust(bench)


def test_tls_server_name(bench):
    with serving(Mirror, issue("api", by=bench.plane.authority, hosts=["api.test"])) as server:
        bench.configure(cluster={"server": server.url})
        both_distrust(bench)
        bench.configure(cluster={"server": server.url, "tls-server-name": "api.test"})
        bench.both_arrive()


def test_skipping_verification_is_silent(bench, recwarn):
    bench.configure(cluster=NO_CA | {"insecure-skip-tls-verify": True})
    assert bench.both_arrive()["username"] == "admin"
    assert not [each for each in recwarn if each.category.__module__.startswith("urllib3")]


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        ({"insecure-skip-tls-verify": True}, "authority and insecure-skip-tls-verify"),
        ({"certificate-authority": "no-kubeconfig"}, "both certificate-authority and"),
        (NO_CA | {"certificate-authority": "missing"}, "missing: it does not exist"),
        ({"certificate-authority-data": "?"}, "not valid base64"),
        ({"certificate-authority-data": "eA=="}, "not a valid PEM certificate"),
        ({"server": f"https://ann:{SECRET}@127.0.0.1:port"}, "not a valid URL"),
        ({"proxy-url": f"ftp://ann:{SECRET}@127.0.0.1"}, "proxy-url is not a valid URL"),
    ],
)
def test_unusable_clusters(bench, cluster, expected):
    bench.configure(cluster=cluster)
    assert expected in bench.both_fail()


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
@pytest.mark.parametrize("named_in", ["kubeconfig", "environment"])
def test_proxies(bench, monkeypatch, scheme, named_in):
    chain = [issue("proxy", by=bench.plane.authority, hosts=["localhost"])] * (scheme == "https")
    with serving(SocksProxy if scheme == "socks5" else HttpProxy, *chain) as proxy:
        proxy.target = bench.plane.port
        url = f"{scheme}://ann:p%40ss@localhost:{proxy.server_port}"
        if named_in == "environment":
            monkeypatch.setenv("HTTPS_PROXY", url)
        bench.configure(cluster=FAR_AWAY | {"proxy-url": url if named_in == "kubeconfig" else None})
        assert bench.both_arrive()["username"] == "admin"
        assert proxy.seen == [("api.test:6443", encoded(b"ann:p@ss"))] * 2


def test_loopback_and_no_proxy_are_exempt_from_the_environment_only(bench, monkeypatch):
    with serving(HttpProxy) as proxy:
        proxy.target = bench.plane.port
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        bench.configure()
        bench.both_arrive()
        assert not proxy.seen
        monkeypatch.setenv("NO_PROXY", "*")
        bench.configure(cluster={"proxy-url": proxy.url})
        bench.both_arrive()
        assert len(proxy.seen) == 2


@pytest.mark.parametrize(
    ("host", "no_proxy", "exempt"),
    [
        ("api.test", "", False),
        ("api.test", "*", True),
        ("api.test", "other.test, API.test", True),
        ("api.corp.test", "corp.test", True),
        ("api.corp.test", ".corp.test", True),
        ("api.corp.test", "*.corp.test", True),
        ("corp.test", ".corp.test", False),
        ("mycorp.test", "corp.test", False),
        ("api.test", "api.test:443", True),
        ("api.test:6443", "api.test:443", False),
        ("192.0.2.7", "api.test,192.0.2.0/24", True),
        ("192.0.2.7", "192.0.2.128/25,2.7", False),
        ("192.0.2.7:6443", "192.0.2.7:6443", True),
        ("[2001:db8::1]", "2001:db8::/32", True),
        ("[2001:db8::1:443]", "2001:db8::1:443", True),
        ("[2001:db8::1]:6443", "[2001:db8::1]:6443", True),
        ("localhost", "", True),
        ("[::1]", "", True),
    ],
)
def test_no_proxy(bench, monkeypatch, host, no_proxy, exempt):
    """Logging in opens no connection, so nothing is sent to these hosts."""
    monkeypatch.setenv("https_proxy", "127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    bench.configure(cluster={"server": f"https://{host}"})
    pool, _ = log_in(None, None, None).session()
    assert isinstance(pool, urllib3.ProxyManager) != exempt
