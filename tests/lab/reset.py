"""Bring a control plane back to how it booted, whatever a test has left in it."""

import re
import shutil
from contextlib import suppress

from tests.lab import objects
from tests.lab.api import MERGE, ApiError
from tests.lab.waiting import until

API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"
# These get in the way of deleting the rest, so they go first.
OBSTACLES = [
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
    "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings",
    API_SERVICES,
]
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
# The API server makes and removes these by itself.
SELF_MANAGED = ("/apiservices/", "/ipaddresses/", "/kube-system/leases/apiserver", "/flowcontrol.")
# Folders in etcd that are not named for their type.
STORED_AS = {"minions": "nodes", "controllers": "replicationcontrollers", "ingress": "ingresses"}
# Folders in etcd that never hold debris.
NOT_DEBRIS = ("events", "ranges", "ipaddresses", "flowschemas", "prioritylevelconfigurations")


class Baseline:
    """What a control plane holds once it has booted."""

    def __init__(self, plane):
        self._plane = plane
        self._built_in = plane.api.types()
        self.paths = set(plane.api.inventory(self._built_in))
        self.groups = set(plane.api.groups())
        self._keys = plane.stored_keys()

    def grown_types(self):
        """The built-in types with new objects. Asking etcd once spares listing them all."""
        by_plural = {each.rpartition("/")[2]: each for each in self._built_in}
        grown = set()
        for key in self._plane.stored_keys() - self._keys:
            folder, inner = key.split("/")[2:4]
            is_group = "." in folder  # of CRDs, APIServices or custom resources
            is_nested = is_group or (folder, inner) == ("services", "endpoints")
            plural = inner if is_nested else STORED_AS.get(folder, folder)
            if plural in by_plural:
                grown.add(by_plural[plural])
            elif not is_group and folder not in NOT_DEBRIS:
                return set(self._built_in)
        return grown


def debris(api, baseline, types=None):
    return {
        path: meta
        for path, meta in api.inventory(types).items()
        if path not in baseline.paths and not any(word in path for word in SELF_MANAGED)
    }


def reset(plane):
    api, baseline = plane.api, plane.baseline
    types = baseline.grown_types()  # and then only those that had debris
    obstacles = [each for each in OBSTACLES if each in types]
    had_more_apis, was_terminating = bool(types & {CRDS, API_SERVICES}), False

    def is_empty():
        nonlocal types, was_terminating
        _remove_obstacles(api, obstacles)
        custom = _open_custom_types(api) if CRDS in types else []
        left = debris(api, baseline, {*types, *custom})
        types = {re.sub(r"(/namespaces/[^/]+(?=/.+/))|/[^/]+$", "", path) for path in left}
        was_terminating |= any("deletionTimestamp" in left[each] for each in _namespaces(left))
        _clear(api, left)
        return not left

    until(is_empty, "the cluster to be empty again")
    if had_more_apis:
        until(lambda: api.groups().keys() <= baseline.groups, "discovery to drop the test's APIs")
    api.forget_kinds()
    shutil.rmtree(plane.folder / ".kube/cache/discovery", ignore_errors=True)  # of kubectl and Helm
    # The namespace controller may be halfway through, and would go on in the next test's namesake.
    if was_terminating:
        plane.restart_controllers()


def _namespaces(left):
    return [path for path in left if path.rpartition("/")[0] == "/api/v1/namespaces"]


def _clear(api, left):
    namespaces = _namespaces(left)
    crds = [path for path in left if path.startswith(CRDS)]
    content = [path for path in left if path not in namespaces + crds]
    for path in content or namespaces + crds:
        with suppress(ApiError):
            if left[path].get("finalizers") and path not in crds:
                api.request("PATCH", path, {"metadata": {"finalizers": None}}, MERGE)
            if path in namespaces:  # first too, so that its controller does not start on it
                _finalize(api, path)
            api.request("DELETE", path, {"gracePeriodSeconds": 0})
            if path in namespaces:
                _finalize(api, path)


def _finalize(api, path):
    api.request("PUT", f"{path}/finalize", objects.namespace(path.rpartition("/")[2]))


def _remove_obstacles(api, obstacles):
    for collection in obstacles:
        for item in (api.find(collection) or {}).get("items") or []:
            if "apiservices" not in collection or item["spec"].get("service"):
                with suppress(ApiError):
                    api.request("DELETE", f"{collection}/{item['metadata']['name']}")


def _open_custom_types(api):
    """Returns the collections of the CRDs, which may not have been readable so far."""
    crds = api.request("GET", CRDS)["items"]
    for crd in crds:
        if crd["spec"]["conversion"]["strategy"] == "Webhook":
            no_webhook = {"spec": {"conversion": {"strategy": "None", "webhook": None}}}
            with suppress(ApiError):
                api.request("PATCH", f"{CRDS}/{crd['metadata']['name']}", no_webhook, MERGE)
    return [
        f"/apis/{spec['group']}/{version['name']}/{spec['names']['plural']}"
        for spec in (crd["spec"] for crd in crds)
        for version in spec["versions"]
        if version["served"]
    ]
