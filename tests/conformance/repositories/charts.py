"""The charts that the repositories install. `app` writes all that it was given into a ConfigMap."""

from tests.conformance.repositories.parts import crd

_VALUES = """\
greeting: default
size: 1Gi
web: {enabled: false, selector: web, image: "acme/web:1.0"}
persistence: {enabled: false, keep: false}
nested: {a: default, b: default}
list: [default]
"""
_FACTS = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  {{- if .Values.labelled }}
  labels: {version: {{ quote .Chart.Version }}}
  {{- end }}
data:
  release: {{ .Release.Namespace }}/{{ .Release.Name }}
  chart: {{ .Chart.Name }} {{ .Chart.Version }}
  values: {{ toJson .Values | quote }}
  {{- if .Values.capabilities }}
  kubernetes: {{ .Capabilities.KubeVersion.Minor | quote }}
  group: {{ .Capabilities.APIVersions.Has "known.acme.io/v1" | quote }}
  kind: {{ .Capabilities.APIVersions.Has "known.acme.io/v1/Thing" | quote }}
  {{- end }}
  {{- if .Values.fail }}{{ fail "The value `fail` is no longer supported." }}{{ end }}
"""
_WEB = """\
{{- if .Values.web.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {app: {{ .Values.web.selector }}}
  template:
    metadata:
      labels: {app: {{ .Values.web.selector }}}
    spec:
      containers: [{name: main, image: {{ .Values.web.image | quote }}}]
{{- end }}
"""
_CLAIM = """\
{{- if .Values.persistence.enabled }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}-NAME
  {{- if .Values.persistence.keep }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ .Values.size }}}}
{{- end }}
"""
_HOOK = """\
{{- range .Values.hooks }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ . | replace "," "-" }}
  annotations: {helm.sh/hook: {{ quote . }}}
data: {key: value}
{{- end }}
"""


def _head(name, version, **more):
    return {"Chart.yaml": [{"apiVersion": "v2", "name": name, "version": version, **more}]}


def app(version, name="app", **more):
    """Version 2 gives its claim another name."""
    return _head(name, version, **more) | {
        "values.yaml": _VALUES,
        "values-large.yaml": "greeting: large\nnested: {b: large}\n",
        "templates/facts.yaml": _FACTS,
        "templates/web.yaml": _WEB,
        "templates/claim.yaml": _CLAIM.replace("NAME", "data" if version < "2" else "storage"),
        "templates/hooks.yaml": _HOOK,
        "templates/NOTES.txt": "Welcome to {{ .Release.Name }}.\n",
    }


def operator(name, version):
    """Version 1.1 adds a CRD, and version 2 drops a field."""
    group = f"{name}.acme.io"
    fields = ("size", "colour") if version < "2" else ("size",)
    files = {"crds/widget.yaml": crd("Widget", group, fields), "templates/facts.yaml": _FACTS}
    if version == "1.1.0":
        files["crds/gadget.yaml"] = crd("Gadget", group)
    return _head(name, version) | files


APP_VERSIONS = ("1.0.0", "1.1.0", "1.2.0-rc.1", "2.0.0")
PUBLISHED = [
    *map(app, APP_VERSIONS),
    *(
        operator(name, version)
        for name in ("replaced", "skipped", "created")
        for version in ("1.0.0", "1.1.0", "2.0.0")
    ),
]
