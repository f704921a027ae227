"""What kdoctor makes of a command, before any check runs."""

import os
from functools import partial
from unittest import mock

from kdoctor.cli.groups import Connection
from kdoctor.commands.preflight import propose, read_command
from kdoctor.model.options import Options


def change_by(environment, *words, offline=False, target_minor=None):
    with mock.patch.dict(os.environ, environment):
        line, access = read_command(list(map(str, words)))
        live = None if offline else Connection().with_access(access).open(access=access)
        cluster = partial(live.open, Options()) if live else None
        home = access.namespace or "default"
        return propose(
            line, access, home, cluster=cluster, target_minor=target_minor, seconds=60
        ).change
