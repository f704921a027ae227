"""Flux's source-, kustomize- and helm-controller."""

import shutil

from tests.conformance import sources
from tests.conformance.drivers.controller import Controller, free_port
from tests.conformance.drivers.helm import helm_program, render
from tests.conformance.scene import REMOVED, merged
from tests.lab import objects
from tests.lab.charts import as_yaml

_SOURCES = "source.toolkit.fluxcd.io/v1"


class _Flux(Controller):
    home = "flux-system"

    def start(self, programs, url):
        self.url = url
        if not (self.stage.folder / "artifacts").exists():  # two controllers share it
            self._start_source_controller(programs)
        flags = "--requeue-dependency=2s", "--concurrent=10", "--kube-api-qps=200"
        self._start(programs / f"{self.workload}-{self.version}", *flags)

    def _start_source_controller(self, programs):
        storage = f"127.0.0.1:{free_port()}"
        (self.stage.folder / "artifacts").mkdir()
        self._start(
            max(programs.glob("source-controller-*")),
            f"--storage-addr={storage}",
            f"--storage-adv-addr={storage}",
            f"--storage-path={self.stage.folder / 'artifacts'}",
        )

    def _start(self, folder, *flags):
        self.create_crds(folder)
        program = folder / folder.name.rpartition("-")[0]
        self.stage.start(program, "--metrics-addr=0", "--health-addr=0", *flags)

    def install(self, scenes):
        for scene in scenes:
            if name := scene.settings.get("spec", {}).get("serviceAccountName"):
                self.api.create(objects.manifest("v1", "ServiceAccount", f"{scene.id}/{name}"))
                binding = objects.binding(
                    "cluster-admin", f"{scene.id}/{name}", f"{scene.id}-admin"
                )
                self.api.create(binding)
        super().install(scenes)

    def _add_source(self, kind, **spec):
        spec["interval"] = "1h"
        self.api.create(objects.manifest(_SOURCES, kind, f"{self.home}/scenes", spec=spec))

    def _parent(self, scene, **spec):
        path, spec["interval"] = f"{scene.id}/{scene.id}", "1h"
        return objects.manifest(self.api_version, self.kind, path, spec=spec)

    def ending(self, scene, live, stage):
        conditions = live.get("status", {}).get("conditions", ())
        ready = next((each for each in conditions if each["type"] == "Ready"), {})
        if ready.get("observedGeneration") != live["metadata"]["generation"]:
            return None
        is_stalled = any(each["type"] == "Stalled" for each in conditions)
        has_failed = ready["reason"] in self.failures and "remediation" not in str(live["spec"])
        if ready["status"] == "False" and (is_stalled or has_failed):
            return {"refused": " ".join(dict.fromkeys(e["message"] for e in conditions[::-1]))}
        is_done = live["status"]["observedGeneration"] == live["metadata"]["generation"]
        if not (ready["status"] == "True" and is_done):
            return None
        # After a remediation that uninstalls, a new install may succeed.
        events = self.api.find(f"/api/v1/namespaces/{scene.id}/events")["items"]
        failures = (each["message"] for each in events if each["reason"] == "UpgradeFailed")
        return {"refused": next(failures, "")}


class KustomizeController(_Flux):
    kind, api_version = "Kustomization", "kustomize.toolkit.fluxcd.io/v1"
    workload = "kustomize-controller"
    image = f"ghcr.io/fluxcd/{workload}"
    failures = ("ReconciliationFailed", "BuildFailed", "PruneFailed")

    def publish(self, scenes):
        repository = self.stage.folder / "served/git"
        for scene in scenes:
            for stage in sources.stages(scene):
                sources.write(repository / scene.id / stage / "all.yaml", *scene.manifests(stage))
        sources.commit(repository)
        self._add_source("GitRepository", url=f"{self.url}/git", ref={"branch": "main"})

    def usual_parent(self, scene, stage):
        source = {"kind": "GitRepository", "name": "scenes", "namespace": self.home}
        return self._parent(scene, sourceRef=source, path=f"{scene.id}/{stage}", prune=True)

    def rendered(self, scene):
        return as_yaml(*scene.manifests("after"))


class HelmController(_Flux):
    kind, api_version = "HelmRelease", "helm.toolkit.fluxcd.io/v2"
    workload = "helm-controller"
    image = f"ghcr.io/fluxcd/{workload}"
    failures = ("InstallFailed", "UpgradeFailed")

    def publish(self, scenes):
        served = self.stage.folder / "served"
        for scene in scenes:
            for stage in sources.stages(scene):
                name, built = self._chart(scene, stage), self.stage.folder / "charts" / scene.id
                sources.write_chart(built / stage / name, scene, stage, name)
                base = served / f"{name}-{sources.VERSIONS[stage]}"
                archive = shutil.make_archive(base, "gztar", built / stage, name)
                shutil.move(archive, f"{base}.tgz")
        self.stage.run("helm", "repo", "index", served)
        self._add_source("HelmRepository", url=self.url)

    def usual_parent(self, scene, stage):
        source = {"kind": "HelmRepository", "name": "scenes", "namespace": self.home}
        chart = {"chart": scene.id, "version": sources.VERSIONS[stage], "sourceRef": source}
        # No pod ever runs here. Otherwise it must wait, or it would race with a new CRD.
        kinds = {each["kind"] for each in getattr(scene, stage) or ()}
        is_never_ready = bool(kinds & {"Deployment", "StatefulSet", "PersistentVolumeClaim"})
        waits = {
            each: {"disableWait": is_never_ready} for each in ("install", "upgrade", "rollback")
        }
        if scene.after == REMOVED:  # which it waits for, and then gives up
            waits["uninstall"] = {"timeout": "5s"}
        return merged(self._parent(scene, chart={"spec": chart}), {"spec": waits})

    def rendered(self, scene):
        spec = self.parent(scene, "after")["spec"]
        home = spec.get("targetNamespace")
        release = spec.get("releaseName") or "-".join(filter(None, (home, scene.id)))
        chart = self._chart(scene, "after")
        return render(self.stage, scene, helm_program(4), chart, release, home)

    def _chart(self, scene, stage):
        return self.parent(scene, stage)["spec"]["chart"]["spec"]["chart"]
