"""A Flux repository shaped like onedr0p/home-ops, and the charts that it deploys.

One Kustomization makes and patches all the others. Each of those has a component with a claim,
substitutions, an OCIRepository and a HelmRelease. Two in five releases share one chart.
"""

import tarfile

from tests.bench import preflight
from tests.lab import charts, objects

URL = "https://git.invalid/acme/clusters"
SOURCES = "source.toolkit.fluxcd.io/v1"
KUSTOMIZE = "kustomize.toolkit.fluxcd.io/v1"
HELM = "helm.toolkit.fluxcd.io/v2"
OLD, NEW = "1.0.0", "1.1.0"

_LABELS = {
    "chart": '{{ .Chart.Name }}-{{ .Chart.Version | replace "+" "_" }}',
    "helm.toolkit.fluxcd.io/name": "{{ .Release.Name }}",
    "helm.toolkit.fluxcd.io/namespace": "{{ .Release.Namespace }}",
}
_HELPER = """{{- define "acme.part%d" -}}
{{- range $key, $value := .Values.part1 }}{{ printf "%%s=%%s" $key ($value | quote) }}{{ end }}
{{- end -}}
"""


def namespace_of(number):
    return f"team-{number // 10}"


def chart_of(number):
    return "app-template" if number % 5 in (1, 2) else f"app-{number}"


def package(number, version, folder):
    """12 objects and 1,000 lines of values. Every tenth is an operator, with a CRD of 400 kB."""
    name, own = chart_of(number), "{{ .Release.Name }}"
    dashboard = preflight.dashboard(number)["data"]
    templates = [objects.config_map(f"{own}-dashboard", data=dashboard)]
    for part in (own, f"{own}-worker"):
        templates += [
            objects.deployment(part, serviceAccountName=part),
            objects.service(part),
            objects.manifest("v1", "ServiceAccount", part),
            objects.cluster_role(part, objects.rule([""], ["configmaps"], ["get"])),
            objects.binding(part, f"{{{{ .Release.Namespace }}}}/{part}"),
        ]
    templates.append(
        objects.config_map(own, data={"sum": '{{ include "acme.part1" . | sha1sum }}'})
    )
    for each in templates:
        each["metadata"]["labels"] = dict(_LABELS)
    crds = []
    if number % 10 == 0:
        crds.append(objects.crd(f"Kind{number}", schema=preflight.schema((), (2, 7, 6, 5, 3))))
    values = {f"part{p}": {f"key{n}": f"value {n}" for n in range(50)} for p in range(20)}
    files = {
        "Chart.yaml": [{"apiVersion": "v2", "name": name, "version": version}],
        "values.yaml": [values],
        **{f"templates/_part{n}.tpl": _HELPER % n for n in range(30)},
    }
    chart = charts.with_files(charts.chart(*templates, crds=crds), files)
    archive = folder / f"{name}-{version}.tgz"
    with tarfile.open(archive, "w:gz") as packed:
        packed.add(chart, name)
    return archive


def kustomization(path, folder, **spec):
    source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    spec = {"interval": "1h", "path": folder, "prune": True, "sourceRef": source, **spec}
    return objects.manifest(KUSTOMIZE, "Kustomization", path, spec=spec)


def _patch_of_all(api_version, kind, **spec):
    patch = charts.as_yaml(objects.manifest(api_version, kind, "_", spec=spec))
    return [{"patch": patch, "target": {"group": api_version.partition("/")[0], "kind": kind}}]


def root():
    of_releases = _patch_of_all(HELM, "HelmRelease", upgrade={"crds": "CreateReplace"})
    of_children = _patch_of_all(KUSTOMIZE, "Kustomization", patches=of_releases)
    return kustomization("flux-system/apps", "./apps", patches=of_children)


def _listing(*resources, kind="Kustomization", **more):
    version = "v1beta1" if kind == "Kustomization" else "v1alpha1"
    header = {"apiVersion": f"kustomize.config.k8s.io/{version}", "kind": kind}
    return [{**header, "resources": list(resources), **more}]


def source_file(number):
    return f"apps/{namespace_of(number)}/app-{number}/app/source.yaml"


def _app(number, registry):
    name, home = f"app-{number}", namespace_of(number)
    folder = f"apps/{home}/{name}"
    child = kustomization(
        name,
        f"./{folder}/app",
        targetNamespace=home,
        components=["../../../../components/storage"],
        postBuild={"substitute": {"APP": name}},
    )
    source = {"url": f"{registry}/{chart_of(number)}", "insecure": True, "ref": {"tag": OLD}}
    values = {"part1": {f"key{n}": "${APP}" for n in range(50)}}
    release = {"chartRef": {"kind": "OCIRepository", "name": name}, "values": values}
    return {
        f"{folder}/ks.yaml": [child],
        f"{folder}/app/kustomization.yaml": _listing("source.yaml", "release.yaml"),
        f"{folder}/app/release.yaml": [objects.manifest(HELM, "HelmRelease", name, spec=release)],
        source_file(number): [objects.manifest(SOURCES, "OCIRepository", name, spec=source)],
    }


def files(size, registry):
    claim = objects.claim("${APP}")
    claim["spec"]["resources"]["requests"]["storage"] = "${CAPACITY:=1Gi}"
    made = {
        "flux/apps.yaml": [root()],
        "components/storage/kustomization.yaml": _listing("claim.yaml", kind="Component"),
        "components/storage/claim.yaml": [claim],
    }
    for number in range(size):
        made |= _app(number, registry)
    for first in range(0, size, 10):
        home = namespace_of(first)
        children = [f"app-{n}/ks.yaml" for n in range(first, min(first + 10, size))]
        made[f"apps/{home}/namespace.yaml"] = [objects.namespace(home)]
        made[f"apps/{home}/kustomization.yaml"] = _listing(
            "namespace.yaml", *children, namespace=home
        )
    return made
