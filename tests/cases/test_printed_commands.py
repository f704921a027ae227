"""No printed command destroys something without saying so on the line before."""

import re
from itertools import pairwise

from kdoctor.engine.commands import first_command
from kdoctor.engine.examination import examine
from kdoctor.engine.reporting import report_on
from tests.cases import runner
from tests.cases.test_cases import TABLE, every_case
from tests.lab import fake_cluster

DESTROYS = re.compile(r"\b(kubectl|helm|argocd app) (delete|uninstall|rollback|replace|drain)\b")
NAMES_A_LOSS = re.compile(
    r"\b(deletes|deleted|deleting|go|goes|takes|lost|loses|destroys|stops?|no longer need)\b"
    r"|Delete (the )?([A-Z]\w+|Helm's records) \S+"
)
HOLDS_DATA = re.compile(r" (pvc|persistentvolume\w*|crd|namespace|secret)/")


def printed(finding):
    """Each command, with the line before it."""
    for cure in filter(None, (*finding.advice, finding.fix)):
        yield cure.summary, cure.command or ""
    notes = finding.fix.notes if finding.fix else ()
    yield from ((a, b) for a, b in pairwise(("", *notes)) if re.match(r"R?\d+\. ", b))


@every_case
def test_a_command_that_destroys_says_so_first_and_is_never_next(check, name):
    case = TABLE[check][name]
    source = runner._CaseCluster(case)
    snapshot = source.open(runner._options(case, source))
    exam = examine(source, snapshot, fake_cluster.REGISTRY, [check])
    report = report_on(exam, exam.own([check]))

    for command in (report.next_command, *(first_command([each]) for each in report.findings)):
        assert not DESTROYS.search(command or "")
    for before, command in (pair for each in report.findings for pair in printed(each)):
        if DESTROYS.search(command):
            assert NAMES_A_LOSS.search(before), (before, command)
            if HOLDS_DATA.search(command):
                assert re.search("data|object|values|holds", before), (before, command)
