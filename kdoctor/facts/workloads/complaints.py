"""What a running workload complains of in its log: in general, or about one object."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from kdoctor.facts.workloads import denials, grants, unserved
from kdoctor.facts.workloads.lacks import Lack, lack_of, still_holds
from kdoctor.facts.workloads.logs import ContainerLog, live_pods, logs_of, said
from kdoctor.model.cause import Cause, combined
from kdoctor.model.findings import Advice
from kdoctor.model.grouping import distinct
from kdoctor.model.logs.claims import Claim, Denied, Unserved
from kdoctor.model.logs.excerpt import MOST_LINES, LogLine
from kdoctor.model.refs import BUILT_IN_GROUPS, ObjectRef
from kdoctor.model.snapshot import Snapshot, all_of, derived, for_each

# Controllers retry at least every 17 minutes, so an older error has been overcome.
RECENT = timedelta(minutes=20)
_PAUSE = timedelta(minutes=1)
_MOST_WORKLOADS = 3

Said = tuple[ContainerLog, LogLine]


def account_of(snapshot: Snapshot, ref: ObjectRef) -> str:
    pods = live_pods(snapshot, ref)
    return f"{ref.namespace}/{pods[0].account if pods else 'default'}"


def _claims(snapshot: Snapshot, account: str, line: LogLine) -> list[Claim]:
    stated = (
        denials.made_by(snapshot, account, each)
        if isinstance(each, Denied)
        else ("sync" in line.text and denials.behind_a_timeout(snapshot, account, each)) or each
        for each in line.claims
    )
    return [each for each in stated if each]


def lack_in(snapshot: Snapshot, ref: ObjectRef, lines: Sequence[Said]) -> Lack | None:
    """What the workload itself lacks according to these lines, if it still does."""
    account = account_of(snapshot, ref)

    def claims(line: LogLine) -> Iterable[Claim]:
        stated = _claims(snapshot, account, line) or unserved.named_by_role(
            snapshot, account, line.text
        )
        return (each for each in stated if _keeps_it_from_working(each, account))

    lack = lack_of(snapshot, account, [each for _, line in lines for each in claims(line)])
    if lack is None:
        return None
    own = [(log, line, e) for log, line in lines for e in claims(line) if e in lack.claims]
    may_do_without = not any(_hurts(snapshot, line, claim) for _, line, claim in own)
    gets_by = may_do_without and all(_is_shrugged_off(snapshot, line) for _, line, _ in own)
    quotes = [log.quoting(line) for log, line, e in own if line.text and e == lack.claims[0]][:1]
    cause = replace(lack.cause, evidence=(*quotes, *lack.cause.evidence))
    has_given_up = any(line.is_fatal and not log.query.has_ended for log, line, _ in own)
    if has_given_up and ref.group == "apps":
        restart = snapshot.options.kubectl("rollout restart", ref)
        again = Advice("Restart it, since it has given up without exiting", restart)
        cause = replace(cause, advice=(*cause.advice, again))
    return lack._replace(cause=cause, may_do_without=may_do_without, gets_by=gets_by)


def _hurts(snapshot: Snapshot, line: LogLine, claim: Claim) -> bool:
    """As opposed to a look at others' types, which many programs try and can do without."""
    if not isinstance(claim, Denied) or line.is_fatal or line.is_of_a_watch or not line.text:
        return True
    rules = (each.rule for each in grants.own_rights(snapshot, claim.account))
    own = {group for each in rules for group in each.api_groups} - BUILT_IN_GROUPS
    is_anothers = claim.group in BUILT_IN_GROUPS or bool(own and claim.group not in own)
    is_a_look = claim.verb in ("get", "list") and is_anothers
    return not is_a_look or claim.resource in ("leases", "secrets")


def _is_shrugged_off(snapshot: Snapshot, line: LogLine) -> bool:
    """The program does not call it an error, or has stopped asking."""
    has_stopped = line.is_from_before(snapshot.now - _PAUSE) and not line.goes_on(snapshot.now)
    return line.is_mild or has_stopped


def _keeps_it_from_working(claim: Claim, account: str) -> bool:
    """It may act as a tenant's account, and it can do without its Events."""
    return not isinstance(claim, Denied) or (
        claim.account == account and claim.resource != "events"
    )


@derived
def standing_lack(snapshot: Snapshot, ref: ObjectRef) -> Lack | None:
    """What it keeps failing at. One error at its start may be about an optional feature."""
    running = [log for log in logs_of(snapshot, ref) if not log.query.has_ended]
    lines = [(log, line) for log in running for line in (*log.claiming, *log.errors)]
    account = account_of(snapshot, ref)
    lines = [each for each in lines if not _is_of_a_foreign_type(snapshot, account, each[1])]
    return lack_in(snapshot, ref, [each for each in lines if _stands(snapshot, account, each[1])])


def _stands(snapshot: Snapshot, account: str, line: LogLine) -> bool:
    """Some controllers tell of a missing CRD only at their start, or try an object only once."""
    if line.does_without:
        return False
    claims = line.claims or unserved.named_by_role(snapshot, account, line.text)
    if any(isinstance(e, Unserved) and unserved.is_essential(snapshot, account, e) for e in claims):
        return True
    is_about_an_object = not line.text
    return (line.persists or is_about_an_object) and not line.is_from_before(snapshot.now - RECENT)


def _is_of_a_foreign_type(snapshot: Snapshot, account: str, line: LogLine) -> bool:
    """What deploys its users' manifests meets with missing types, and works nevertheless."""
    missing = {each.group for each in line.claims if isinstance(each, Unserved)}
    own = (group for each in grants.own_rights(snapshot, account) for group in each.rule.api_groups)
    return bool(missing) and not line.is_of_a_watch and missing.isdisjoint(own)


def is_overcome(snapshot: Snapshot, ref: ObjectRef, line: LogLine) -> bool:
    """A kind without a group is only a guess: its list may have failed for any reason."""
    claims = _claims(snapshot, account_of(snapshot, ref), line)
    is_stated = any(isinstance(each, Denied) or each.group for each in claims)
    return is_stated and not any(still_holds(snapshot, each) for each in claims)


def latest_errors(snapshot: Snapshot, ref: ObjectRef) -> Cause | None:
    """For a workload that is known to fail, though it runs. It completes "Deployment x ..."."""
    if lack := standing_lack(snapshot, ref):
        return lack.cause
    logs = [log for log in logs_of(snapshot, ref) if not log.query.has_ended]
    lines = _current(snapshot, ref, logs, snapshot.now - RECENT)
    return quoting(snapshot, lines, "logs", "Fix what it logs", is_fault=False)


def complaint_about(
    snapshot: Snapshot, workloads: Sequence[ObjectRef], subject: ObjectRef, since: datetime | None
) -> Cause | None:
    """What its controllers log about an object since then."""
    since = since or snapshot.now - RECENT
    found = for_each(lambda e: _complaint(snapshot, e, subject, since), workloads[:_MOST_WORKLOADS])
    return next(filter(None, found), None)


def complaint_about_its_kind(
    snapshot: Snapshot, workloads: Sequence[ObjectRef], subject: ObjectRef
) -> Cause | None:
    """Recent errors that speak of such an object, and do not say which."""
    # As a word of its own, since the controller, its Lease and hosts are named for the kind.
    kind = re.compile(rf"(?i)(?<![\w/-]){re.escape(subject.kind)}(?![\w/-]|\.\w)")

    def lines_of(ref: ObjectRef) -> Iterator[Said]:
        lines = _current(snapshot, ref, logs_of(snapshot, ref), snapshot.now - RECENT)
        for log, line in lines:
            if kind.search(line.text) and not line.is_mild:
                yield log, line

    lines = all_of(map(lines_of, workloads[:_MOST_WORKLOADS]))
    lead = f"its controller logs, perhaps about another {subject.kind},"
    return quoting(snapshot, lines, lead, "Fix what it logs", is_fault=False)


def _complaint(
    snapshot: Snapshot, ref: ObjectRef, subject: ObjectRef, since: datetime
) -> Cause | None:
    lines = _current(snapshot, ref, logs_of(snapshot, ref, subject), since)
    summary = "Fix what its controller logs; the controller then tries again by itself"
    own_words = quoting(snapshot, lines, "its controller logs", summary, is_fault=True)
    account = account_of(snapshot, ref)
    claims = [each for _, line in lines[:1] for each in _claims(snapshot, account, line)]
    if own_words and (lack := lack_of(snapshot, account, claims)):
        denied = lack.details.get("serviceAccount", account)
        who = "its controller" if denied == account else f"its controller acts as {denied}, which"
        return combined(replace(lack.cause, says=f"{who} {lack.cause.says}"), own_words)
    return own_words


def _current(
    snapshot: Snapshot, ref: ObjectRef, logs: Iterable[ContainerLog], since: datetime
) -> list[Said]:
    """The latest first, each once, and those of containers that are not ready before the rest."""
    lines = [
        (log, line)
        for log in logs
        for line in log.errors
        if line.text and not (line.is_from_before(since) or is_overcome(snapshot, ref, line))
    ]
    lines.sort(key=lambda each: (each[0].status.ready, snapshot.age(each[1].last_at or since)))
    return distinct(lines, lambda each: each[1].text)


def quoting(
    snapshot: Snapshot, lines: Sequence[Said], lead: str, summary: str, is_fault: bool
) -> Cause | None:
    if not lines:
        return None
    (log, line), *more = lines[:MOST_LINES]
    return Cause(
        f"{lead} {said(line)}",
        (Advice(summary, log.query.command(snapshot.options)),),
        is_fault=is_fault,
        evidence=tuple(other.quoting(words) for other, words in more),
    )
