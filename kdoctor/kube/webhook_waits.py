"""How long a dry run waits.

The server names a webhook that hangs only once that webhook's own timeout has passed. A request
that ends sooner gets a bare timeout, so a dry run outwaits the webhooks on its way.
"""

import threading
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from kdoctor.kube.client import Client, Reply
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import list_objects
from kdoctor.model.once import Once
from kdoctor.model.queries import LONGEST_WRITE_SECONDS
from kdoctor.model.refs import Resource
from kdoctor.model.snapshot import Snapshot
from kdoctor.resources.webhooks import ADMISSION_INPUTS, Webhook

_MARGIN_SECONDS = 5
_BRIEF_SECONDS = 5
_Send = Callable[[float | None], Reply]  # it takes a timeout, or None for the client's own


class NotWaitedFor(Exception):
    """The dry run was given up, since another of its type is waiting for a webhook that hangs."""


class WebhookWaits:
    """Thread safe. Once a webhook has hung, only one dry run of a type at a time waits in full."""

    def __init__(self, client: Client, snapshot: Snapshot) -> None:
        self._usual = client.timeout
        self._webhooks = partial(Once(), "webhooks", partial(_read_webhooks, client, snapshot))
        self._has_hung = False
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def longest(self, resource: Resource, subresource: str) -> int:
        """The seconds that webhooks may add to a write."""
        if (webhooks := self._webhooks()) is None:
            return LONGEST_WRITE_SECONDS
        on_the_way = (w for w in webhooks if w.covers(resource, subresource=subresource))
        return min(sum(each.timeout_seconds for each in on_the_way), LONGEST_WRITE_SECONDS)

    def wait_for(self, resource: Resource, part: str, send: _Send) -> Reply:
        """`part` is the subresource."""
        longest = self.longest(resource, part)
        if not (self._has_hung and longest > _BRIEF_SECONDS):
            return self._in_full(longest, send)
        try:
            return send(_BRIEF_SECONDS)
        except ApiError as error:
            # When its time is up, the server may also just close the connection.
            if error.reason not in ("timeout", "connection") and not _has_hung(error):
                raise
        turn = self._turns[resource.name]
        if not turn.acquire(blocking=False):
            raise NotWaitedFor
        try:
            return self._in_full(longest, send)
        finally:
            turn.release()

    def _in_full(self, longest: int, send: _Send) -> Reply:
        needed = longest + _MARGIN_SECONDS
        try:
            return send(max(needed, self._usual) if longest and self._usual else None)
        except ApiError as error:
            if longest and _has_hung(error):
                self._has_hung = True
            raise


def _has_hung(error: ApiError) -> bool:
    refusal = error.refusal
    return refusal.has("overran") or (refusal.by == "failed-call" and refusal.has("timed-out"))


def _read_webhooks(client: Client, snapshot: Snapshot) -> list[Webhook] | None:
    """None if they cannot be read, or must not be."""
    webhooks: list[Webhook] = []
    for query in ADMISSION_INPUTS:
        resource = snapshot.discovery.named(query.resource)
        if resource is None or snapshot.excludes(query.resource):
            return None
        try:
            webhooks += (w for each in list_objects(client, resource, query) for w in each.webhooks)
        except ApiError:
            return None
    return webhooks
