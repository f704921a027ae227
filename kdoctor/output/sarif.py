"""SARIF 2.1.0, for code scanning pages."""

from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kdoctor.model.check import Code
from kdoctor.model.findings import RANK, LinkedFinding
from kdoctor.model.refs import Location, ObjectRef
from kdoctor.model.report import Gate, Report
from kdoctor.model.version import VERSION
from kdoctor.output.findings import checkout_path
from kdoctor.output.footnotes import not_tested

_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
# GitHub's limits.
_MOST_RESULTS = 25_000
_LONGEST_DESCRIPTION = 1000


def sarif_log(report: Report, gate: Gate) -> dict[str, Any]:
    """Ignored findings are left out: GitHub opens an alert for a suppressed result too."""
    findings = report.findings
    # GitHub refuses a run that was not successful, and SARIF calls one with an error just that.
    successful = report.complete or gate.allow_incomplete
    notifications = [
        {
            "level": "warning" if successful else "error",
            "message": _text(f"{each.resource} was not read ({each.reason}). {each.message}"),
        }
        for each in report.unread
    ]
    notifications += [
        {"level": "note", "message": _text(f"Not tested: {each}")} for each in not_tested(report)
    ]
    if len(findings) > _MOST_RESULTS:
        cut = f"Only the {_MOST_RESULTS:,} most severe of {len(findings):,} findings are listed."
        notifications.append({"level": "warning", "message": _text(cut)})
        findings = tuple(sorted(findings, key=lambda each: -RANK[each.severity])[:_MOST_RESULTS])
    results = [_result(finding) for finding in findings]
    explained = {name: code for check in report.checks for name, code in check.codes.items()}
    rules = [_rule(name, explained.get(name)) for name in sorted({each.code for each in findings})]
    run = {
        "tool": {"driver": {"name": "kdoctor", "version": VERSION, "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": successful,
                "endTimeUtc": f"{report.generated_at:%Y-%m-%dT%H:%M:%SZ}",
                "toolExecutionNotifications": notifications,
            }
        ],
        "results": results,
    }
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }


def _rule(name: str, code: Code | None) -> dict[str, Any]:
    """GitHub requires all three texts, though a plugin may explain nothing."""
    code = code or Code("", "")
    return {
        "id": name,
        "shortDescription": _text(name),
        "fullDescription": _text(code.meaning[:_LONGEST_DESCRIPTION] or name),
        "help": _text(code.cure or name),
    }


def _result(finding: LinkedFinding) -> dict[str, Any]:
    where, ref = finding.location, finding.object
    place = {
        "logicalLocations": [
            {"name": ref.name, "fullyQualifiedName": str(ref), "kind": "resource"}
        ],
        "physicalLocation": {
            "artifactLocation": {"uri": _uri(where) if where else _stand_in(ref)},
            "region": {"startLine": where.line if where and not where.unlocated_template else 1},
        },
    }
    fingerprints = {"kdoctorId/v1": finding.id}
    if not (where and Path(where.unlocated_template or where.file).is_file()):
        # The only one that GitHub tells alerts apart by. Its upload adds it where there is a file.
        digest = sha256(finding.id.encode(errors="replace")).hexdigest()
        fingerprints["primaryLocationLineHash"] = f"{digest[:16]}:1"
    message = "\n".join([finding.message, *finding.evidence])
    return {
        "ruleId": finding.code,
        "level": _LEVELS[finding.severity],
        # In a result's message, `[text](target)` would be a link.
        "message": _text(message.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")),
        "locations": [place],
        "partialFingerprints": fingerprints,
    }


def _text(text: str) -> dict[str, str]:
    """A single brace would belong to a placeholder, as in `{0}` (SARIF, section 3.11.5)."""
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _stand_in(ref: ObjectRef) -> str:
    """GitHub rejects a whole log if one result names no file."""
    parts = filter(None, ("cluster", ref.namespace, ref.kind, ref.name))
    return "/".join(quote(part, safe="") for part in parts)


def _uri(location: Location) -> str:
    path = checkout_path(location)
    return path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
