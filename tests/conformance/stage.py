"""A control plane on which many scenes play side by side, and what can be seen of them there."""

import re
import shlex
from collections import defaultdict
from contextlib import suppress

from tests.conformance.scene import HOLD, HOME, merged
from tests.lab import objects
from tests.lab.api import ApiError
from tests.lab.control_plane import CONTROLLERS, ControlPlane
from tests.lab.waiting import until

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_COLLECTIONS = (
    *(f"/api/v1/{each}" for each in ("namespaces", "configmaps", "secrets", "serviceaccounts")),
    *(f"/api/v1/{each}" for each in ("persistentvolumes", "persistentvolumeclaims", "pods")),
    *(f"/apis/apps/v1/{each}" for each in ("deployments", "statefulsets")),
    *(f"/apis/{objects.RBAC}/{each}" for each in ("clusterroles", "clusterrolebindings")),
)
PARENTS = ("Application", "AppProject", "Kustomization", "HelmRelease", "HelmChart")
_SCENE = re.compile(r"\bs[0-9a-f]{8}\b")


def title(obj):
    """As kdoctor writes it."""
    meta = obj["metadata"]
    kind = obj["kind"].replace("CustomResourceDefinition", "CRD")
    return f"{kind} {'/'.join(filter(None, (meta.get('namespace'), meta['name'])))}"


def is_terminating(obj):
    return "deletionTimestamp" in obj["metadata"]


def is_held(obj):
    held_by = (_SCENE.sub(HOME, each) for each in obj["metadata"].get("finalizers", ()))
    return is_terminating(obj) and HOLD in held_by


class Stage(ControlPlane):
    """It also has the StatefulSet controller, and provisions volumes."""

    def start_controllers(self):
        super().start_controllers(f"{CONTROLLERS},statefulset,persistentvolume-binder")

    def start(self, program, *flags, name=None, **environment):
        """It ends with the control plane, and logs to NAME.log in its folder."""
        variables = (f"{key}={value}" for key, value in (self.environment | environment).items())
        script = self.folder / (name or program.name)
        script.write_text(
            f"#!/bin/sh\nexec {shlex.join(['env', *variables, str(program), *flags])}"
        )
        script.chmod(0o700)
        self._servers.start(str(script))

    def stop(self, name):
        process = self._servers.processes.pop(str(self.folder / name))
        process.kill()
        process.wait()

    def look(self):
        """The objects of each scene, by its id. Those of no scene are under None."""
        crds = self._list(CRDS)
        custom = (
            f"/apis/{spec['group']}/{version['name']}/{spec['names']['plural']}"
            for spec in (each["spec"] for each in crds)
            for version in spec["versions"]
            if version["storage"]
        )
        found = defaultdict(list)
        for obj in (*crds, *(o for each in (*_COLLECTIONS, *custom) for o in self._list(each))):
            scene = _SCENE.search(title(obj))
            found[scene and scene[0]].append(obj)
        return found

    def put(self, obj):
        """Creates or patches it, as someone other than the tool."""
        for owner in obj["metadata"].get("ownerReferences", ()):
            address = {"name": owner["name"], "namespace": obj["metadata"].get("namespace")}
            owner["uid"] = self.api.get({**owner, "metadata": address})["metadata"]["uid"]
        path = self.api.path(obj)
        if not self.api.find(path):
            self.api.create(obj, manager="someone")
        elif obj.get("gone"):
            self.api.delete(obj)
        else:
            path += "/status" if "status" in obj else ""
            content = "application/merge-patch+json"
            self.api.request("PATCH", f"{path}?fieldManager=someone", obj, content)

    def settle(self):
        """Waits until Kubernetes has nothing left to do."""
        busy = []

        def is_quiet():
            busy[:] = [
                title(obj)
                for scene, those in self.look().items()
                for obj in those
                if scene and self._is_busy(obj, those)
            ]
            return not busy

        try:
            # One look reads the types in turn, so it can miss work that moves between them.
            until(lambda: is_quiet() and is_quiet(), timeout=240)
        except TimeoutError:
            raise TimeoutError(f"These do not come to rest: {busy}") from None

    def _is_busy(self, obj, neighbours):
        meta, status = obj["metadata"], obj.get("status", {})
        if obj["kind"] in PARENTS:  # their drivers wait for them
            return False
        if is_terminating(obj):
            awaited = [each for each in neighbours if _waits_for(obj, each)]
            return not (is_held(obj) or (awaited and all(map(is_terminating, awaited))))
        owners = {each["uid"] for each in meta.get("ownerReferences", ())}
        if owners and owners.isdisjoint(each["metadata"]["uid"] for each in neighbours):
            return True
        if obj["kind"] == "StatefulSet":
            seen = status.get("observedGeneration"), status.get("replicas")
            return seen != (meta["generation"], obj["spec"]["replicas"])
        if obj["kind"] == "PersistentVolumeClaim" and status["phase"] == "Pending":
            self._provision(obj)
            return True
        return False

    def _provision(self, claim):
        meta, spec = claim["metadata"], claim["spec"]
        if spec.get("volumeName"):
            return
        volume = objects.volume(
            claimRef={key: meta[key] for key in ("namespace", "name", "uid")},
            accessModes=spec["accessModes"],
            capacity=spec["resources"]["requests"],
            persistentVolumeReclaimPolicy="Delete",
        )
        name = f"{meta['namespace']}-{meta['uid'][:8]}"
        with suppress(ApiError):  # it exists already
            self.api.create(merged(volume, {"metadata": {"name": name}}))

    def _list(self, collection):
        try:
            found = self.api.request("GET", collection)
        except ApiError as error:  # a CRD that has just come or gone
            assert error.status in (404, 429, 503) and collection not in _COLLECTIONS, error
            return []
        kind = {"apiVersion": found["apiVersion"], "kind": found["kind"].removesuffix("List")}
        return [kind | each for each in found["items"]]


def _waits_for(container, obj):
    name = container["metadata"]["name"]
    if container["kind"] == "Namespace":
        return obj["metadata"].get("namespace") == name
    if container["kind"] == "CustomResourceDefinition":
        return obj["apiVersion"].startswith(f"{container['spec']['group']}/")
    owners = (each["uid"] for each in obj["metadata"].get("ownerReferences", ()))
    return container["metadata"]["uid"] in owners
