"""Build a TLS context that accepts what Go accepts."""

import os
import ssl
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kdoctor.kube.login.credential import KeyPair
from kdoctor.kube.login.material import file_or_data
from kdoctor.kube.login.schema import Cluster
from kdoctor.model.errors import KdoctorError


def authority_of(cluster: Cluster) -> bytes:
    return file_or_data(
        "certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data
    )


def tls_context(
    authority: bytes, key_pair: KeyPair | None = None, insecure: bool = False
) -> ssl.SSLContext:
    """Trusts `authority` alone or, without one, the system's."""
    # Not create_default_context: from Python 3.13 its strict checks reject many cluster CAs.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # An intermediate may be the root.
    context.hostname_checks_common_name = False
    if insecure and authority:
        raise KdoctorError(
            "the kubeconfig sets both a certificate authority and insecure-skip-tls-verify; "
            "keep one"
        )
    if insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif authority:
        _trust(context, authority)
    else:
        context.load_default_certs()
    if key_pair:
        _present(context, key_pair)
    return context


def _trust(context: ssl.SSLContext, authority: bytes) -> None:
    try:
        context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
    except (ssl.SSLError, ValueError):
        raise KdoctorError("the certificate authority is not a valid PEM certificate") from None


def _present(context: ssl.SSLContext, key_pair: KeyPair) -> None:
    as_path = _pipe if Path("/dev/fd").is_dir() else _temporary_file
    with as_path(key_pair.certificate) as certificate, as_path(key_pair.key) as key:
        try:
            # With no password at all, OpenSSL would prompt for one.
            context.load_cert_chain(certificate, key, password="")
        except OSError:
            raise KdoctorError(
                "the client certificate and key are not a matching pair of unencrypted PEM blocks"
            ) from None


@contextmanager
def _pipe(content: bytes) -> Iterator[str]:
    """The ssl module loads keys only by path, and a pipe has a path but is never on disk."""
    reader, writer = os.pipe()

    def feed() -> None:
        with suppress(BrokenPipeError), os.fdopen(writer, "wb") as stream:
            stream.write(content)

    threading.Thread(target=feed, daemon=True).start()
    try:
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)


@contextmanager
def _temporary_file(content: bytes) -> Iterator[str]:
    """For Windows, where the file lasts only while it is loaded."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "pem")
        file.write_bytes(content)
        yield str(file)
