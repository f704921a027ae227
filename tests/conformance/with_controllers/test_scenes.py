import os

import pytest

from tests.conformance import records
from tests.conformance.generated import generated
from tests.conformance.tools import HELMS, play_all
from tests.conformance.with_controllers import CONTROLLERS, PROGRAMS


@pytest.mark.parametrize("tool", CONTROLLERS, ids=str)
def test_the_table(tool, tmp_path, kdoctor_for, agrees):
    played = play_all(tool, tool.table(), tmp_path, kdoctor_for, PROGRAMS)
    records.save(tool, played)
    agrees(tool, played)


@pytest.mark.parametrize("tool", [*HELMS, *CONTROLLERS], ids=str)
def test_generated_scenes(tool, tmp_path, kdoctor_for, agrees):
    first, last = map(int, (os.environ.get("SEEDS") or "1-20").split("-"))
    scenes = [generated(tool, seed) for seed in range(first, last + 1)]
    programs = None if tool in HELMS else PROGRAMS
    agrees(tool, play_all(tool, scenes, tmp_path, kdoctor_for, programs))
