"""How long a dry run waits.

The server names a webhook that hangs only once that webhook's own timeout has passed. A request
that ends sooner gets a bare timeout, so a dry run outwaits the webhooks on its way.
"""

import re
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import cache

from kdoctor.kube.client import ApiError, Client
from kdoctor.kube.decoding import decoder
from kdoctor.model.queries import LONGEST_WRITE_SECONDS
from kdoctor.model.refs import Resource
from kdoctor.model.shapes import Shape

_MARGIN_SECONDS = 5
_BRIEF_SECONDS = 5
_HUNG = re.compile(
    r"failed calling webhook .*(deadline exceeded|(handshake|i/o) timeout|Timeout exceeded)"
    r"|request did not complete within"
)
_ONE_AT_A_TIME = threading.Lock()


class _Rule(Shape, frozen=True):
    api_groups: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()

    def names(self, resource: Resource) -> bool:
        plurals = {name.partition("/")[0] for name in self.resources}
        return bool({"*", resource.group} & {*self.api_groups} and {"*", resource.plural} & plurals)


class _Webhook(Shape, frozen=True):
    rules: tuple[_Rule, ...] = ()
    timeout_seconds: int = 10


class _Configuration(Shape, frozen=True):
    webhooks: tuple[_Webhook, ...] = ()


class _Configurations(Shape, frozen=True):
    items: tuple[_Configuration, ...] = ()


class NotWaitedFor(Exception):
    """The dry run was given up, since another of its type is waiting for a webhook that hangs."""


class WebhookWaits:
    """Thread safe. Once a webhook has hung, only one dry run of a type at a time waits in full."""

    def __init__(self, client: Client) -> None:
        self._usual = client._timeout
        self._webhooks = _read_webhooks(client)
        self._has_hung = False
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def longest(self, resource: Resource) -> int:
        """The seconds that webhooks may add to a write."""
        if self._webhooks is None:
            return LONGEST_WRITE_SECONDS
        on_the_way = (w for w in self._webhooks if any(rule.names(resource) for rule in w.rules))
        return min(sum(each.timeout_seconds for each in on_the_way), LONGEST_WRITE_SECONDS)

    def wait_for(self, resource: Resource, send: Callable[[float | None], object]) -> None:
        """`send` takes a timeout, or None for the client's own."""
        longest = self.longest(resource)
        if not (self._has_hung and longest > _BRIEF_SECONDS):
            return self._in_full(longest, send)
        try:
            send(_BRIEF_SECONDS)
            return None
        except ApiError as error:
            # When its time is up, the server may also just close the connection.
            if error.reason not in ("timeout", "connection") and not _HUNG.search(error.message):
                raise
        turn = self._turns[resource.name]
        if not turn.acquire(blocking=False):
            raise NotWaitedFor
        try:
            return self._in_full(longest, send)
        finally:
            turn.release()

    def _in_full(self, longest: int, send: Callable[[float | None], object]) -> None:
        needed = longest + _MARGIN_SECONDS
        try:
            send(max(needed, self._usual) if longest and self._usual else None)
        except ApiError as error:
            if longest and _HUNG.search(error.message):
                self._has_hung = True
            raise


def waits_of(client: Client) -> WebhookWaits:
    with _ONE_AT_A_TIME:
        return _waits_of(client)


_waits_of = cache(WebhookWaits)


def _read_webhooks(client: Client) -> list[_Webhook] | None:
    """None if they cannot be read."""
    base = "/apis/admissionregistration.k8s.io/v1"
    try:
        lists = [
            client.get(f"{base}/{stage}webhookconfigurations", decoder(_Configurations))
            for stage in ("mutating", "validating")
        ]
    except ApiError:
        return None
    return [webhook for each in lists for item in each.items for webhook in item.webhooks]
