"""Reads that fail: a run recovers or says what it missed, and never acts on what it did not see."""

import json
import socket


def test_tls_handshake_that_never_ends(offline, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        config = {
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [
                {"name": "a", "cluster": {"server": f"https://127.0.0.1:{silent.getsockname()[1]}"}}
            ],
            "users": [{"name": "a", "user": {"token": "any"}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        result = offline("check", "--kubeconfig", "config", "--request-timeout", "1s")
    assert (result.code, "no answer within 1s" in result.text) == (2, True)
