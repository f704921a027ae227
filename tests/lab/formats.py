"""Reports in each format, and names that try to be markup."""

import re
from urllib.parse import unquote
from xml.etree import ElementTree

import jsonschema
from prometheus_client.parser import text_string_to_metric_families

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


def metrics(text):
    """Each value, by the metric's name and the values of its labels."""
    order = ("context", "check", "code", "severity")
    return {
        (sample.name, *(sample.labels[key] for key in order if key in sample.labels)): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def annotations(text):
    """As GitHub's runner reads them: (level, properties, message)."""
    commands = [re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups() for line in text.splitlines()]
    return [
        (level, {k: unquote(v) for k, v in re.findall(r"(\w+)=([^,]*)", properties)}, unquote(said))
        for level, properties, said in commands
    ]
