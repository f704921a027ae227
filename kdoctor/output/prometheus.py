"""Prometheus' text exposition format, for a Pushgateway or a textfile collector."""

from kdoctor.model.report import Fleet
from kdoctor.output.lines import printable, without_ci_commands


def as_prometheus(fleet: Fleet) -> str:
    from prometheus_client import CollectorRegistry, Gauge, generate_latest  # slow to import

    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, ("context", *labels), "kdoctor", registry=registry)

    findings = gauge("findings", "Findings that are not ignored.", "check", "code", "severity")
    complete = gauge("complete", "1 if all that the checks need could be read, and else 0.")
    last_run = gauge("last_run_timestamp_seconds", "When the report was made.")
    for report in fleet.reports:
        context = printable(report.cluster.context)
        for each in report.findings:
            findings.labels(
                context, printable(each.check), printable(each.code), each.severity
            ).inc()
        complete.labels(context).set(report.complete)
        last_run.labels(context).set(report.generated_at.timestamp())
    for context in map(printable, fleet.unreachable):
        complete.labels(context).set(0)
        last_run.labels(context).set(fleet.generated_at.timestamp())
    return without_ci_commands(generate_latest(registry).decode(), "\\\\x{:02x}")
