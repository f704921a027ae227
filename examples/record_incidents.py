"""Record incidents.json from a real control plane: `make incidents`."""

import subprocess
import sys
from pathlib import Path

from tests.lab.playground import broken_cluster

with broken_cluster() as cluster:
    command = [
        sys.executable,
        "-m",
        "kdoctor",
        "snapshot",
        Path(__file__).with_name("incidents.json"),
    ]
    done = subprocess.run(command, env=cluster.environment, check=False)
# The failing API cannot be read, so the snapshot is incomplete by nature.
sys.exit(0 if done.returncode in (0, 3) else done.returncode)
