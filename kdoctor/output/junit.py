"""JUnit XML, which fails exactly where the exit code does."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from kdoctor.model.findings import LinkedFinding
from kdoctor.model.report import Gate, Report
from kdoctor.model.version import VERSION
from kdoctor.output.findings import detail_lines
from kdoctor.output.footnotes import not_tested
from kdoctor.output.lines import printable, without_ci_commands

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def as_junit(report: Report, gate: Gate) -> str:
    root = Element("testsuites", name="kdoctor", timestamp=report.generated_at.isoformat())
    root.extend([_suite(check.name, report, gate) for check in report.checks])
    root.append(_coverage(report, gate))
    for element in (root, *root):
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    for element in root.iter():
        element.attrib = {key: printable(value) for key, value in element.items()}
    indent(root)
    body = tostring(root, "unicode").encode("ascii", "xmlcharrefreplace").decode()
    body = without_ci_commands(body, "&#{};")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _suite(check: str, report: Report, gate: Gate) -> Element:
    suite = Element("testsuite", name=check)
    for finding in (each for each in report.findings if each.check == check):
        case = _case_of(suite, finding)
        if gate.fails(finding):
            told = SubElement(case, "failure", type=finding.code, message=finding.message)
        else:
            told = SubElement(case, "system-out")
        told.text = _details(finding)
    for finding, rule in (each for each in report.ignored if each[0].check == check):
        SubElement(_case_of(suite, finding), "skipped", message=f"ignored: {rule.reason}")
    if len(suite) == 0:
        _case(suite, check, "no findings")
    return suite


def _coverage(report: Report, gate: Gate) -> Element:
    suite = Element("testsuite", name="coverage")
    SubElement(SubElement(suite, "properties"), "property", name="kdoctorVersion", value=VERSION)
    for unread in report.unread:
        case, why = _case(suite, "unread", unread.resource), f"{unread.reason}: {unread.message}"
        SubElement(case, "skipped" if gate.allow_incomplete else "error", message=why)
    for name in (*report.skipped, *report.excluded):
        SubElement(_case(suite, "left-out", name), "skipped", message="left out on purpose")
    for sentence in not_tested(report):
        SubElement(_case(suite, "untested", sentence), "skipped", message="not tested")
    if report.complete:
        _case(suite, "unread", "everything was read")
    return suite


def _case(suite: Element, group: str, name: str) -> Element:
    return SubElement(suite, "testcase", classname=f"kdoctor.{group}", name=name)


def _case_of(suite: Element, finding: LinkedFinding) -> Element:
    case = _case(suite, finding.check, finding.id)
    if finding.location:
        case.set("file", finding.location.file)
        case.set("line", str(finding.location.line))
    return case


def _details(finding: LinkedFinding) -> str:
    lines = [f"{finding.severity}: {finding.message}", *detail_lines(finding)]
    return "\n".join(map(printable, lines))
