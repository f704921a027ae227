"""Build a TLS context that accepts what Go accepts."""

import ssl
from pathlib import Path
from tempfile import TemporaryDirectory

from kdoctor.model.errors import KdoctorError


def tls_context(
    authority: bytes, key_pair: tuple[bytes, bytes] | None = None, insecure: bool = False
) -> ssl.SSLContext:
    """Trusts `authority` alone or, without one, the system's."""
    # Not create_default_context: from Python 3.13 its strict checks reject many cluster CAs.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # An intermediate may be the root.
    context.hostname_checks_common_name = False
    if insecure and authority:
        both = "a certificate authority and insecure-skip-tls-verify"
        raise KdoctorError(f"the kubeconfig sets both {both}; keep one")
    if insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif authority:
        try:
            context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
        except (ssl.SSLError, ValueError):
            raise KdoctorError("the certificate authority is not a valid PEM certificate") from None
    else:
        context.load_default_certs()
    if key_pair:
        _present(context, *key_pair)
    return context


def _present(context: ssl.SSLContext, certificate: bytes, key: bytes) -> None:
    """The ssl module loads keys only by path, so they lie in a private folder meanwhile."""
    try:
        with TemporaryDirectory() as folder:
            Path(folder, "crt").write_bytes(certificate)
            Path(folder, "key").write_bytes(key)
            # With no password at all, OpenSSL would prompt for one.
            context.load_cert_chain(Path(folder, "crt"), Path(folder, "key"), password="")
    except ssl.SSLError:
        raise KdoctorError(
            "the client certificate and key are not a matching pair of unencrypted PEM blocks"
        ) from None
    except OSError:
        raise KdoctorError(
            "loading the client key needs a writable temporary folder; set TMPDIR to one"
        ) from None
