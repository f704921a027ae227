"""SARIF 2.1.0, for code scanning pages."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from kdoctor.model.check import Code
from kdoctor.model.findings import Finding
from kdoctor.model.refs import Location, ObjectRef
from kdoctor.model.report import Report
from kdoctor.model.version import VERSION

_LEVELS = {"error": "error", "warning": "warning", "info": "note"}


def sarif_log(report: Report) -> dict[str, Any]:
    results = [_result(finding) for finding in report.findings]
    for finding, rule in report.ignored:
        results.append(
            _result(finding)
            | {"suppressions": [{"kind": "external", "justification": rule.reason}]}
        )
    explained = {name: code for check in report.checks for name, code in check.codes.items()}
    used = sorted({result["ruleId"] for result in results})
    rules = [_rule(name, explained.get(name)) for name in used]
    gaps = [
        {
            "level": "error",
            "message": _text(f"{each.resource} was not read ({each.reason}). {each.message}"),
        }
        for each in report.unread
    ]
    run = {
        "tool": {"driver": {"name": "kdoctor", "version": VERSION, "rules": rules}},
        "invocations": [
            {"executionSuccessful": report.complete, "toolExecutionNotifications": gaps}
        ],
        "results": results,
    }
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }


def _rule(name: str, code: Code | None) -> dict[str, Any]:
    rule = {"id": name, "shortDescription": _text(name)}
    return rule | (
        {"fullDescription": _text(code.meaning), "help": _text(code.cure)} if code else {}
    )


def _result(finding: Finding) -> dict[str, Any]:
    place: dict[str, Any] = {
        "logicalLocations": [
            {
                "name": finding.object.name,
                "fullyQualifiedName": str(finding.object),
                "kind": "resource",
            }
        ]
    }
    if finding.location:
        place["physicalLocation"] = {
            "artifactLocation": {"uri": _uri(finding.location)},
            "region": {"startLine": finding.location.line},
        }
    else:
        place["physicalLocation"] = {"artifactLocation": {"uri": _stand_in(finding.object)}}
    message = "\n".join([finding.message, *finding.evidence])
    return {
        "ruleId": finding.code,
        "level": _LEVELS[finding.severity],
        # In a result's message, `[text](target)` would be a link.
        "message": _text(message.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")),
        "locations": [place],
        "partialFingerprints": {"kdoctorId/v1": finding.id},
    }


def _text(text: str) -> dict[str, str]:
    return {"text": text}


def _stand_in(ref: ObjectRef) -> str:
    """GitHub rejects a whole log if one result names no file."""
    parts = filter(None, ("cluster", ref.namespace, ref.kind, ref.name))
    return "/".join(quote(part, safe="") for part in parts)


def _uri(location: Location) -> str:
    """Relative to the working folder where possible, since pages match it against the checkout."""
    path = Path(location.file)
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
