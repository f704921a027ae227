"""Saving tokens gives nobody access to the kubeconfig, and takes it from nobody."""

import os
import struct
import sys

import pytest

from kdoctor.kube.login.token_file import TokenFile

CONFIG = "users: [{name: ann, user: {auth-provider: {config: {refresh-token: old}}}}]"
NO_ID = 0xFFFFFFFF
# The owner and user 1234 may read and write; the group and others may not.
ENTRIES = [(1, 6, NO_ID), (2, 6, 1234), (4, 0, NO_ID), (16, 6, NO_ID), (32, 0, NO_ID)]
ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *each) for each in ENTRIES)


def access(file):
    return file.stat().st_mode, {name: os.getxattr(file, name) for name in os.listxattr(file)}


@pytest.mark.skipif(sys.platform != "linux", reason="POSIX ACLs")
@pytest.mark.parametrize("acl", ["access", "default"])
def test_an_acl_is_neither_lost_nor_inherited(tmp_path, acl):
    file = tmp_path / "config"
    file.write_text(CONFIG)
    file.chmod(0o640)
    os.setxattr(file if acl == "access" else tmp_path, f"system.posix_acl_{acl}", ACL)
    before = access(file)

    with TokenFile(file, "ann").saving() as save:
        save("old", {"refresh-token": "new"})

    assert TokenFile(file, "ann").read() == {"refresh-token": "new"}
    assert access(file) == before
