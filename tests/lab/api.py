"""A small API client that shares no code with kdoctor, so that it can judge it."""

import json
import ssl

import urllib3

from tests.lab.waiting import until

MERGE = "application/merge-patch+json"
METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
AGGREGATED = "application/json;as=APIGroupDiscoveryList;g=apidiscovery.k8s.io;v=v2,application/json"


class ApiError(Exception):
    def __init__(self, status, body):
        super().__init__(f"{status}: {body}")
        self.status = status


class Api:
    """Objects are addressed by their manifests: `apiVersion`, `kind` and `metadata`."""

    def __init__(self, server, ca_file, token):
        self.server = server
        context = ssl.create_default_context(cafile=ca_file)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        retries = urllib3.Retry(20, allowed_methods=None, connect=0, read=0, raise_on_status=False)
        self._pool = urllib3.PoolManager(ssl_context=context, maxsize=16, retries=retries)
        self._token = token
        self._plurals = {}

    def request(self, method, path, body=None, content="application/json", accept=None, **more):
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": content,
            "Accept": accept or "application/json",
        }
        data = None if body is None else json.dumps(body)
        reply = self._pool.request(
            method, self.server + path, body=data, headers=headers, timeout=90, **more
        )
        if reply.status >= 400:
            raise ApiError(reply.status, reply.data.decode())
        return json.loads(reply.data) if reply.data.startswith(b"{") else reply.data

    def find(self, path):
        try:
            return self.request("GET", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def collection(self, obj):
        version, kind = obj["apiVersion"], obj["kind"]
        base = "/api/v1" if version == "v1" else f"/apis/{version}"

        def discover():
            served = (self.find(base) or {}).get("resources") or []
            return next(
                (r["name"] for r in served if r["kind"] == kind and "/" not in r["name"]), 0
            )

        if (version, kind) not in self._plurals:
            self._plurals[version, kind] = until(discover, f"{version} {kind} to be served", 20)
        namespace = obj["metadata"].get("namespace")
        inside = f"/namespaces/{namespace}" if namespace else ""
        return f"{base}{inside}/{self._plurals[version, kind]}"

    def forget_kinds(self):
        """`collection` then waits again until a kind is served."""
        self._plurals.clear()

    def path(self, obj):
        return f"{self.collection(obj)}/{obj['metadata']['name']}"

    def create(self, obj, manager="kubectl"):
        return self.request("POST", f"{self.collection(obj)}?fieldManager={manager}", obj)

    def get(self, obj):
        return self.find(self.path(obj))

    def patch(self, obj, change, subresource=""):
        path = f"{self.path(obj)}/{subresource}".rstrip("/")
        return self.request("PATCH", f"{path}?fieldManager=kubectl", change, MERGE)

    def set_status(self, obj, **status):
        return self.patch(obj, {"status": status}, "status")

    def delete(self, *objects, **options):
        for obj in objects:
            self.request("DELETE", self.path(obj), options)

    def finalizers(self, obj):
        return self.get(obj)["metadata"].get("finalizers", [])

    def condition(self, obj, name):
        conditions = self.get(obj).get("status", {}).get("conditions") or []
        return next((each for each in conditions if each["type"] == name), {})

    def wait_gone(self, *objects):
        for obj in objects:
            until(lambda obj=obj: not self.get(obj), f"{self.path(obj)} to go")

    def wait_terminating(self, *objects):
        for obj in objects:
            until(
                lambda obj=obj: "deletionTimestamp" in self.get(obj)["metadata"],
                f"{self.path(obj)} to be deleted",
            )

    def groups(self):
        """Each API group that either form of discovery lists, and whether its entry is current."""
        plain = {each["name"] for each in self.request("GET", "/apis")["groups"]}
        aggregated = self.request("GET", "/apis", accept=AGGREGATED).get("items")
        if aggregated is None:  # before 1.30
            return dict.fromkeys(plain, True)
        return dict.fromkeys(plain, False) | {
            each["metadata"]["name"]: all(v["freshness"] == "Current" for v in each["versions"])
            for each in aggregated
        }

    def types(self):
        """The collection of every deletable type. APIs that fail are passed over."""
        versions = ["/api/v1"] + [
            f"/apis/{group['preferredVersion']['groupVersion']}"
            for group in self.request("GET", "/apis")["groups"]
        ]
        return [each for base in versions for each in self._types_in(base)]

    def _types_in(self, base):
        return [
            f"{base}/{each['name']}"
            for each in self._read(base).get("resources") or []
            if {"list", "delete"} <= set(each["verbs"]) and each["name"] != "events"
        ]

    def inventory(self, types=None):
        """The metadata of every object of those types, by path."""
        found = {}
        for collection in self.types() if types is None else types:
            base, _, plural = collection.rpartition("/")
            for item in self._read(collection, METADATA).get("items") or []:
                meta = item["metadata"]
                inside = f"/namespaces/{meta['namespace']}" if "namespace" in meta else ""
                found[f"{base}{inside}/{plural}/{meta['name']}"] = meta
        return found

    def _read(self, path, accept=None):
        try:
            return self.request("GET", f"{path}?timeout=3s", accept=accept)
        except ApiError:
            return {}
