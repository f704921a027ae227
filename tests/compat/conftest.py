import os

import pytest

from tests.compat.frozen import RELEASED


@pytest.fixture
def plugin(tmp_path):
    """Gives the environment in which one of the frozen plugins is installed."""

    def install(name):
        record = tmp_path / name / f"kdoctor_{name}-0.1.0.dist-info"
        record.mkdir(parents=True)
        (record / "METADATA").write_text(f"Name: kdoctor-{name}\nVersion: 0.1.0\n")
        entry_point = f"[kdoctor.checks]\n{name} = kdoctor_{name}:CHECK\n"
        (record / "entry_points.txt").write_text(entry_point)
        return {"PYTHONPATH": f"{record.parent}{os.pathsep}{RELEASED / 'plugins'}"}

    return install
