"""Input that is within the size limit, and would still take gigabytes to read."""

import subprocess
from pathlib import Path

import pytest

from kdoctor.files.huge import refuse_if_huge
from tests.conftest import KDOCTOR

SHAPES = {
    "numbers": ("[", "1,", "1]", "more values than the limit of 2,000,000"),
    "maps": ('{"items": [', '{"a":"\\""},', "{}]}", "more values than the limit of 2,000,000"),
    "one after another": ("", "{}", "", "more values than the limit of 2,000,000"),
    "yaml": ("items: [", "a,", "a]", "more values than the limit of 2,000,000"),
    "documents": ("", "---\n", "", "more lines than the limit of 4,000,000"),
    "nesting": ("", "[", "", "the limit of"),
}


@pytest.mark.parametrize(("head", "repeated", "tail", "said"), SHAPES.values(), ids=SHAPES)
def test_it_is_refused_within_a_gigabyte(head, repeated, tail, said):
    Path("huge").write_text(head + repeated * (60_000_000 // len(repeated)) + tail)
    command = 'ulimit -v 1000000; exec "$0" check --offline -f huge'
    done = subprocess.run(
        ["sh", "-c", command, KDOCTOR], capture_output=True, text=True, check=False
    )
    Path("huge").unlink()
    assert (done.returncode, said in " ".join(done.stderr.split())) == (2, True), done.stderr


def test_what_is_inside_a_string_is_no_value():
    assert refuse_if_huge('{"a": "' + '[1, \\"b\\\\\\", ' * 1_500_000 + '"}', "file") is None
