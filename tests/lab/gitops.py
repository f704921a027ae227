"""Git repositories for `preflight gitops`, and what kdoctor renders of them."""

import io
import re
import subprocess
import tarfile
from pathlib import Path

from kdoctor.cli.groups import Connection
from kdoctor.commands.gitops import surveyed
from kdoctor.gitops.comparison import differences
from kdoctor.gitops.kinds import written
from kdoctor.model.options import Options
from tests.lab.charts import as_yaml
from tests.lab.objects import manifest

URL = "https://git.invalid/acme/fleet"
SOURCE = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}


def rendered(path, base=None, kubeconfig=None):
    """By installation, its objects or why it has none. Without a kubeconfig, as with --offline."""
    live = Connection(kubeconfig=Path(kubeconfig)).open(with_uid=False) if kubeconfig else None
    with surveyed(Path(path), base, live, Options(), 120, lambda *_: None) as surveys:
        return {
            written(each.ref): str(after.error)
            if after.error
            else [m.body for m in after.manifests]
            for survey in surveys
            for each in differences(survey)
            for after in [each.after]
            if each.new
        }


class Repository:
    def __init__(self, path, files):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("remote", "add", "origin", "git@git.invalid:acme/fleet.git")
        self.write(files)
        self.commit()

    def git(self, *words):
        who = "-c", "user.name=test", "-c", "user.email=test@example.com"
        subprocess.run(["git", *who, *words], cwd=self.path, check=True)

    def write(self, files):
        """None deletes a file."""
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                (self.path / name).unlink()
            else:
                (self.path / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new)})

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message=change")


def flux_object(kind, path, /, **spec):
    group = {"Kustomization": "kustomize", "HelmRelease": "helm"}.get(kind, "source")
    version = "v2" if kind == "HelmRelease" else "v1"
    return manifest(f"{group}.toolkit.fluxcd.io/{version}", kind, path, spec=spec)


def kustomization(name, path, **spec):
    spec = {"sourceRef": SOURCE, "path": path, "prune": True, **spec}
    return flux_object("Kustomization", f"flux-system/{name}", **spec)


def application(name, *sources, **more):
    spec = {
        "destination": {"server": "https://kubernetes.default.svc", "namespace": name},
        "sources": [{"repoURL": URL, "targetRevision": "HEAD", **each} for each in sources],
        "syncPolicy": {"automated": {"prune": True}},
    }
    return manifest("argoproj.io/v1alpha1", "Application", f"argocd/{name}", spec=spec, **more)


def chart_files(folder, template, version="1.0.0", name="acme"):
    return {
        f"{folder}/Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: {version}\n",
        f"{folder}/templates/all.yaml": template,
    }


def packed(folder, template, version):
    archive = Path(folder, f"acme-{version}.tgz")
    with tarfile.open(archive, "w:gz") as tar:
        for name, text in chart_files("acme", template, version).items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return archive


def bootstrapped(*others, **root):
    """The files of a Flux cluster whose root also deploys `others`."""
    source = flux_object(
        "GitRepository", "flux-system/flux-system", url=URL, ref={"branch": "main"}
    )
    return {
        "cluster/sync.yaml": as_yaml(source, kustomization("flux-system", "./cluster", **root)),
        "cluster/apps.yaml": as_yaml(*others),
    }


def table_of(result):
    """By installation without its namespace: added, changed, deleted and the verdict."""
    keys = ("added", "changed", "deleted", "verdict")
    return {
        re.sub("/.*/", "/", each["installation"]): tuple(each[key] for key in keys)
        for each in result.report["installations"]
    }
