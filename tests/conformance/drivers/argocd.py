"""Argo CD's application controller and repo server, with Redis."""

from datetime import UTC, datetime

from tests.conformance import sources
from tests.conformance.drivers.controller import Controller, free_port, listens
from tests.conformance.drivers.helm import helm_program, render
from tests.conformance.scene import REMOVED
from tests.lab import objects
from tests.lab.charts import as_yaml
from tests.lab.tools import gitops_tools_dir
from tests.lab.waiting import until

DOMAIN = "argocd.argoproj.io"
_REFRESH = f"{DOMAIN}/refresh"
_ANYTHING = [{"group": "*", "kind": "*"}]
# No pod ever runs here, and hooks wait for health.
_HEALTHY = {
    f"resource.customizations.health.{each}": 'return {status = "Healthy"}'
    for each in ("PersistentVolumeClaim", "apps_Deployment", "apps_StatefulSet")
}


def _is_at_rest(live):
    return _REFRESH not in live["metadata"].get("annotations", {}) and "operation" not in live


class ArgoCd(Controller):
    kind, api_version = "Application", "argoproj.io/v1alpha1"
    home, workload = "argocd", "argocd-application-controller"
    image = "quay.io/argoproj/argocd"

    def configure(self, config):
        own = {"labels": {"app.kubernetes.io/part-of": "argocd"}}
        settings = objects.config_map("argocd/argocd-cm", metadata=own, data=_HEALTHY | config)
        if self.api.get(settings):
            self.api.delete(settings)
        self.api.create(settings)
        secret = objects.secret("argocd/argocd-secret", metadata=own)
        self.stage.put(secret | {"stringData": {"server.secretkey": "lab"}})

    def start(self, programs, url):
        self.url, self._folder = url, programs / f"argocd-{self.version}"
        self._prompted, self._hung = set(), set()
        self.create_crds(self._folder)
        self.api.create(self._project("default"))
        self._redis, self._repo_server = free_port(), free_port()
        redis = ("--bind", "127.0.0.1", "--port", str(self._redis), "--save", "")
        self.stage.start(programs / "redis-server", *redis)
        self._start(
            "argocd-repo-server",
            f"--port={self._repo_server}",
            *("--address=127.0.0.1", "--metrics-address=127.0.0.1"),
        )
        until(lambda: listens(self._redis) and listens(self._repo_server), "the repo server")
        self._start_controller()

    def _start_controller(self):
        server = f"--repo-server=127.0.0.1:{self._repo_server}"
        # A CRD bears no mark, so only a resync shows a waiting sync that it is ready.
        resync = "--app-resync=15", "--app-resync-jitter=0"
        self._start(self.workload, server, f"--namespace={self.home}", *resync)

    def _start(self, name, *flags):
        helm = 4 if tuple(map(int, self.version.split("."))) >= (3, 5) else 3  # as in its image
        self.stage.start(
            self._folder / "argocd",
            *flags,
            f"--redis=127.0.0.1:{self._redis}",
            f"--metrics-port={free_port()}",
            name=name,
            ARGOCD_BINARY_NAME=name,
            ARGOCD_FAKE_IN_CLUSTER="true",  # so that the kubeconfig stands for its own cluster
            ARGOCD_GPG_ENABLED="false",
            ARGOCD_ASK_PASS_SOCK="ask-pass.sock",
            TMPDIR=self.stage.folder,
            PATH=f"{self._folder}:{helm_program(helm).parent}:{gitops_tools_dir()}:/usr/bin:/bin",
        )

    def _project(self, name, **more):
        anywhere = [{"server": "*", "namespace": "*"}]
        spec = {"sourceRepos": ["*"], "destinations": anywhere, **more}
        spec["clusterResourceWhitelist"] = _ANYTHING
        return objects.manifest(self.api_version, "AppProject", f"argocd/{name}", spec=spec)

    def publish(self, scenes):
        repository = self.stage.folder / "served/git"
        for scene in scenes:
            for stage in sources.stages(scene):
                folder = repository / scene.id / stage
                if self._is_a_chart(scene):
                    sources.write_chart(folder, scene, stage)
                else:
                    sources.write(folder / "all.yaml", *scene.manifests(stage))
            if scene.settings.get("spec", {}).get("project"):
                self.api.create(self._project(scene.id))
        sources.commit(repository)

    def usual_parent(self, scene, stage):
        spec = {
            "project": "default",
            "source": {"repoURL": f"{self.url}/git", "path": f"{scene.id}/{stage}"},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": scene.id},
            "syncPolicy": {"automated": {"prune": True}, "retry": {"limit": 0}},
        }
        path, finalizers = f"argocd/{scene.id}", [f"resources-finalizer.{DOMAIN}"]
        return objects.manifest(self.api_version, self.kind, path, spec=spec, finalizers=finalizers)

    def rendered(self, scene):
        if self._is_a_chart(scene):
            return render(self.stage, scene, helm_program(3))
        return as_yaml(*scene.manifests("after"))

    def _is_a_chart(self, scene):
        return "helm" in scene.settings.get("spec", {}).get("source", {})

    def ending(self, scene, live, stage):
        """Plays the person who syncs and confirms, where Argo CD waits for one."""
        status, path = live.get("status", {}), live["spec"]["source"]["path"]
        last = status.get("operationState", {})
        if "operation" in live or last.get("phase") == "Running":
            if "confirmation" in last.get("message", "") and stage == "after":
                self._confirm(scene, live)
            return None
        compared = status.get("sync", {}).get("comparedTo", {}).get("source", {}).get("path")
        if compared != path:
            return None
        if status["sync"]["status"] == "Unknown":
            return {"refused": str(status["conditions"])}
        is_tried = last.get("syncResult", {}).get("source", {}).get("path") == path
        if is_tried and last["phase"] != "Succeeded":
            return {"refused": last["message"], **self._notes(scene)}
        if is_tried and last["operation"]["sync"].get("prune"):
            return self._notes(scene)
        if stage == "after":
            self._prompted.add(scene.id)
        self._sync(live)
        return None

    def removal_ending(self, scene, live):
        if not live:
            return self._notes(scene)
        guarded = (each.get("requiresDeletionConfirmation") for each in live["status"]["resources"])
        if any(guarded) and self.has_logged(scene, "requires manual confirmation"):
            self._confirm(scene, live)
        return None

    def change(self, scenes):
        """The claims of a StatefulSet that has gone may go only once its cache is built anew."""
        endings = super().change(scenes)
        again = [
            each
            for each in scenes
            if each.after != REMOVED and "StatefulSet" in str(each.before)
            if not (endings[each.id].get("refused") or endings[each.id].get("hung"))
        ]
        if again:
            self.stage.settle()
            self.stage.stop(self.workload)
            parents = [self.usual_parent(each, "after") for each in again]
            for parent in parents:
                self.api.patch(parent, {"metadata": {"annotations": {_REFRESH: "normal"}}})
            self._start_controller()
            for parent in parents:
                until(lambda parent=parent: _is_at_rest(self.api.get(parent)), "a refresh")
                self._sync(self.api.get(parent))
            self._endings(again, "after")
        return endings

    def _sync(self, live):
        """As `argocd app sync --prune` does it."""
        options = live["spec"].get("syncPolicy", {}).get("syncOptions", [])
        self.api.patch(live, {"operation": {"sync": {"prune": True, "syncOptions": options}}})

    def _confirm(self, scene, live):
        if scene.id not in self._hung:
            self._hung.add(scene.id)
            approval = {f"{DOMAIN}/deletion-approved": f"{datetime.now(UTC):%FT%TZ}"}
            self.api.patch(live, {"metadata": {"annotations": approval}})

    def has_logged(self, scene, words):
        log = (self.stage.folder / f"{self.workload}.log").read_text()
        return any(words in line and scene.id in line for line in log.splitlines())

    def _notes(self, scene):
        return {"prompted": scene.id in self._prompted, "hung": scene.id in self._hung}
