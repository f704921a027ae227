"""Reports in each format, and names that try to be markup."""

from xml.etree import ElementTree

import jsonschema

from tests.lab.generated_docs import SCHEMA

# With no slash and no percent sign, this is a legal name for a ClusterRole.
MARKUP = "[red]<b>&amp;]]> **x** ``y` [a](b) ![c](d) www.example.com @ada $(touch ran);'\" #|"
HOSTILE = f"\x1b[2J\x1b]0;title\x07\x9b\r\n# a\n\u202e\uffff{MARKUP}"


def valid(report):
    jsonschema.validate(report, SCHEMA)
    return report


def junit(result):
    return ElementTree.fromstring(result.out)


def sarif(result):
    (run,) = result.report["runs"]
    return run
