"""A throwaway cluster with both incidents in it, and a shell that knows only that cluster."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.lab import scenes
from tests.lab.control_plane import ControlPlane

WELCOME = """
This shell talks to a throwaway cluster on loopback. Try:

  kdoctor check
  kdoctor why ns/staging
  kdoctor fix
  kdoctor undo

`exit` throws the cluster away.
"""


@contextmanager
def broken_cluster():
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kdoctor-")))
        cluster = cleanup.enter_context(ControlPlane(folder))
        scenes.half_remove_an_operator(cluster.api)
        scenes.drop_an_api(cluster, cleanup)
        yield cluster


def main():
    print("Starting a control plane and breaking it (about 20 s)...", flush=True)
    with broken_cluster() as cluster:
        print(WELCOME, flush=True)
        environment = os.environ | cluster.environment
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
        environment |= {"KDOCTOR_STATE_DIR": str(cluster.folder / "state"), "PS1": "playground$ "}
        # Without start-up files, which could point KUBECONFIG back at a real cluster.
        subprocess.run(["bash", "--norc", "--noprofile"], env=environment, check=False)


if __name__ == "__main__":
    main()
