"""A control plane that one repository has to itself, and what its controllers sent there."""

import base64
import gzip
import json
from urllib.parse import urlsplit

from tests.conformance.stage import Stage, title
from tests.lab import objects
from tests.lab.api import MERGE, ApiError
from tests.lab.charts import as_yaml
from tests.lab.waiting import until

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Request", "verbs": ["patch"], "users": ["admin"]}],
}


class Cluster(Stage):
    def __init__(self, folder):
        policy, log = folder / "audit.yaml", folder / "audit.log"
        policy.write_text(as_yaml(_POLICY))
        log.touch()
        flags = f"--audit-policy-file={policy}", f"--audit-log-path={log}", "--audit-log-maxsize=0"
        super().__init__(folder, flags=flags)
        self._log, self._read, self._sent = log, 0, {}

    def look(self):
        return {"all": [obj for those in super().look().values() for obj in those]}

    def objects(self):
        return {title(each): each for each in self.look()["all"]}

    def listed(self, api_version, kind):
        return self._list(self.api.collection(objects.manifest(api_version, kind, "")))

    def ask(self, obj, change):
        """Patches an object that may have gone meanwhile."""
        path = f"{self.api.path(obj)}?fieldManager=someone"  # Flux removes what kubectl has set
        try:
            self.api.request("PATCH", path, change, MERGE)
        except ApiError as error:
            assert error.status == 404, error

    def wait(self, busy):
        """One look reads the types in turn, so it can miss work that moves between them."""
        try:
            until(lambda: not (busy() or busy()), timeout=400)
        except TimeoutError:
            raise TimeoutError(f"These do not come to rest: {busy()}") from None

    def applied_by(self, manager):
        """By title, the body of the last server-side apply, or of its dry run."""
        with self._log.open("rb") as log:
            log.seek(self._read)
            lines = log.read().split(b"\n")[:-1]
        self._read += sum(len(each) + 1 for each in lines)
        for event in map(json.loads, lines):
            body, query = event.get("requestObject"), urlsplit(event["requestURI"]).query
            is_apply = (
                isinstance(body, dict)
                and "kind" in body
                and "status" not in event["objectRef"].values()
            )
            if is_apply and "force=true" in query and event["responseStatus"]["code"] < 300:
                sender = query.partition("fieldManager=")[2].partition("&")[0]
                self._sent.setdefault(sender, {})[title(body)] = body
        return self._sent.get(manager, {})


def last_applied(obj):
    return json.loads(obj["metadata"]["annotations"][_LAST_APPLIED])


def helm_release(secret):
    return json.loads(
        gzip.decompress(base64.b64decode(base64.b64decode(secret["data"]["release"])))
    )
