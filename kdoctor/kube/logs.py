"""Read the end of containers' logs. A log stays in memory; an answer is a few redacted lines."""

import threading
import time
from contextlib import ExitStack
from functools import partial
from urllib.parse import quote

from kdoctor.kube.client import Client
from kdoctor.kube.errors import ApiError
from kdoctor.kube.lists import read_named
from kdoctor.model.logs.excerpt import Excerpt, excerpt_of
from kdoctor.model.logs.records import Record, errors_in, records_of
from kdoctor.model.logs.subjects import errors_about
from kdoctor.model.once import Once
from kdoctor.model.operations import Json
from kdoctor.model.queries import Answer, Log
from kdoctor.model.redaction import hiding
from kdoctor.model.refs import ObjectRef
from kdoctor.model.secret_values import SecretValues
from kdoctor.model.snapshot import Snapshot

_MOST_LOGS = 300
_MOST_BYTES = 2 << 20
_MOST_BYTES_IN_ALL = 64 << 20
_MOST_SILENT_NODES = 10  # then it is the way from the API server to the nodes that is blocked
# `limitBytes` cuts off the newest lines, so where the lines are long, fewer are asked for.
_FEW_LINES = 40
# What a program keeps failing at recurs within a minute. An object is retried far less often.
_RECENT_LINES, _MANY_LINES = 300, 2000
_LONGEST_WAIT = 10.0
_SHORTEST_WAIT = 1.0
# The kubelet sends these as if they were the log.
_LOST = (b"unable to retrieve container logs", b"failed to try resolving symlinks")


def _depth(query: Log) -> int:
    return _MANY_LINES if query.about or query.has_ended else _RECENT_LINES


class LogReader:
    """Thread safe. Each log is read once, however many objects it is searched for."""

    def __init__(self, client: Client, snapshot: Snapshot) -> None:
        self._client, self._snapshot = client, snapshot
        self._once = Once(ApiError)
        self._guard = threading.Lock()
        self._logs_read = self._bytes_read = 0
        self._unanswered: list[float] = []  # when each request began that hangs, or has timed out
        self._silent_nodes: dict[str, ApiError] = {}

    def answer(self, query: Log) -> Answer:
        try:
            return Answer(self._excerpt(query))
        except ApiError as error:
            why = "you may not get pods/log" if error.reason == "forbidden" else error.message
            return Answer(reason=error.reason, message=why)

    def _excerpt(self, query: Log) -> Excerpt:
        key = query.pod, query.container, query.previous, query.has_ended, _depth(query)
        records = self._once(key, partial(self._records, query))
        if not (records := errors_about(records, query.about) if query.about else records):
            return Excerpt()
        if not (pod := self._whole(query.pod)):
            raise ApiError("not-found", f"{query.pod} has gone")
        subjects = [pod]
        if query.about:
            if not (subject := self._whole(query.about)):
                return Excerpt()
            subjects.append(subject)
        with ExitStack() as stack:
            for each in subjects:
                referred = partial(self._client.secrets_of, each)
                values = partial(SecretValues, [each], each["kind"] == "Secret", referred)
                stack.enter_context(hiding(self._once((each["metadata"]["uid"],), values)))
            return excerpt_of(records, query.has_ended, are_chosen=bool(query.about))

    def _whole(self, ref: ObjectRef) -> Json | None:
        """Without it, its secret values are not known, so a failure keeps the lines back."""

        def read() -> Json | None:
            resource = self._snapshot.discovery.of(ref)
            if resource is None or self._snapshot.excludes(resource.name):
                raise ApiError("excluded", f"{ref} is not read")
            return read_named(self._client, resource, ref.namespace, [ref.name]).get(ref.name)

        return self._once(ref, read)

    def _records(self, query: Log) -> list[Record]:
        node = query.node
        with self._guard:
            self._logs_read += 1
            if self._logs_read > _MOST_LOGS or self._bytes_read > _MOST_BYTES_IN_ALL:
                most = f"{_MOST_LOGS} logs, and {_MOST_BYTES_IN_ALL >> 20} MB"
                raise ApiError("limit", f"one run reads at most {most}")
            if node in self._silent_nodes:
                raise self._silent_nodes[node]
            if len(self._silent_nodes) >= _MOST_SILENT_NODES:
                raise ApiError("timeout", f"{_MOST_SILENT_NODES} nodes have not answered")
            self._unanswered.append(started := time.monotonic())
            # All that hang share one timeout.
            longest = min(_LONGEST_WAIT, self._client.timeout or _LONGEST_WAIT)
            wait = max(longest - round(started - self._unanswered[0]), min(longest, _SHORTEST_WAIT))
        try:
            tail = self._tail(query, wait)
        except ApiError as error:
            if error.reason == "timeout":
                self._silent_nodes[node] = error
            raise
        finally:
            with self._guard:
                if node not in self._silent_nodes:
                    self._unanswered.remove(started)
        # A virtual kubelet may send more lines than were asked for.
        tail = b"\n".join(tail.split(b"\n")[-_depth(query) - 1 :])
        parse = records_of if query.has_ended else errors_in  # last words may be any line
        return [] if tail.startswith(_LOST) else parse(tail.decode(errors="replace"))

    def _tail(self, query: Log, wait: float) -> bytes:
        home, name = quote(query.pod.namespace or "", safe=""), quote(query.pod.name, safe="")
        params = {"container": query.container, "timestamps": "true", "limitBytes": _MOST_BYTES}
        if query.previous:
            params["previous"] = "true"
        deadline = time.monotonic() + wait
        for lines in (_depth(query), _FEW_LINES):
            path = f"/api/v1/namespaces/{home}/pods/{name}/log"
            tail = self._client.get_start(path, params | {"tailLines": lines}, _MOST_BYTES, wait)
            wait = deadline - time.monotonic()
            with self._guard:
                self._bytes_read += len(tail)
            if len(tail) < _MOST_BYTES:
                return tail
            if wait <= 0:
                break
        return tail.rpartition(b"\n")[0]  # half of a secret value would not be recognised
