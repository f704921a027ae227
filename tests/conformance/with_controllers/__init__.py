"""These need the programs in the folder that $KDOCTOR_CONTROLLERS names."""

import os
from pathlib import Path

from tests.conformance.tools import tools_in

PROGRAMS = Path(os.environ["KDOCTOR_CONTROLLERS"])
CONTROLLERS = tools_in(each.name for each in PROGRAMS.glob("*-*") if each.is_dir())
assert CONTROLLERS, f"{PROGRAMS} has no folder such as argocd-3.5.1; see CONTRIBUTING.md"
