"""Small charts and manifest files, and real Helm to install them."""

import shlex
import tempfile
from pathlib import Path

import yaml

from tests.lab import objects, scenes

OF_THE_RELEASE = {
    "labels": {
        "app.kubernetes.io/instance": "{{ .Release.Name }}",
        "app.kubernetes.io/managed-by": "Helm",
    }
}


def as_yaml(*manifests):
    return yaml.safe_dump_all(manifests, sort_keys=False, width=1000)


def chart(*templates, crds=(), name="acme", inside=None):
    """A new chart folder, in the test's working folder or as a subchart."""
    folder = inside / "charts" / name if inside else Path(tempfile.mkdtemp(dir=Path.cwd()))
    files = {
        "Chart.yaml": [{"apiVersion": "v2", "name": name, "version": "1.0.0"}],
        "templates/all.yaml": templates,
        "crds/all.yaml": crds,
    }
    for path, content in files.items():
        if content:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(as_yaml(*content))
    return folder


def install(cluster, folder, *flags, name="acme", namespace="ops"):
    """Install or upgrade."""
    scenes.ensure_namespace(cluster.api, namespace)
    cluster.run("helm", "upgrade", "--install", name, folder, "-n", namespace, *flags)


def rendered(cluster, folder, *flags, name="acme", namespace="ops"):
    return cluster.run("helm", "template", name, folder, "-n", namespace, *flags).stdout


def type_in(cluster, command):
    """Run a command just as kdoctor printed it."""
    return cluster.run("env", *shlex.split(command))


def operator(groups=("acme.io",)):
    """The templates of a controller in `ops`."""
    return [
        objects.cluster_role("acme-operator", objects.rule(groups)),
        objects.binding("acme-operator", "ops/acme-operator"),
        objects.deployment("ops/acme-operator", serviceAccountName="acme-operator"),
    ]


def with_env(workload, **variables):
    """A string is a `value`, and a map a `valueFrom`."""
    pod_spec = workload["spec"].get("template", workload)["spec"]
    pod_spec["containers"][0]["env"] = [
        {"name": name, "valueFrom" if isinstance(value, dict) else "value": value}
        for name, value in variables.items()
    ]
    return workload


def job(path, **more):
    template = {"spec": objects.pod_spec(restartPolicy="Never")}
    return objects.manifest("batch/v1", "Job", path, spec={"template": template}, **more)


def hook(event):
    """Metadata that makes an object a hook."""
    return {"annotations": {"helm.sh/hook": event}}


def with_files(folder, files):
    """Adds to a chart, by path: text, bytes, or manifests."""
    for path, content in files.items():
        data = as_yaml(*content) if isinstance(content, list) else content
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder


def crd_hook(script, *volumes, name="setup", event="pre-upgrade", verbs=("create", "patch")):
    """A hook Job that runs the script, and its rights on CRDs. `volumes` are ConfigMaps."""
    runner = job(name, metadata=hook(event))
    pod = runner["spec"]["template"]["spec"]
    pod["serviceAccountName"] = name
    pod["containers"][0]["command"] = ["sh", "-c", script]
    pod["volumes"] = [{"name": each, "configMap": {"name": each}} for each in volumes]
    rule = objects.rule(["apiextensions.k8s.io"], ["customresourcedefinitions"], verbs)
    return [runner, objects.cluster_role(name, rule), objects.binding(name, f"ops/{name}")]
