"""The Secrets in which Helm stores a release, written directly: Helm itself would take an hour."""

import base64
import gzip
import json

import yaml

from tests.bench.apps import THEN
from tests.bench.prose import sentence
from tests.lab import objects


def _yaml(manifest):
    return yaml.dump(manifest, Dumper=yaml.CSafeDumper)


def _file(name, text):
    return {"name": name, "data": base64.b64encode(text.encode()).decode()}


def records(name, namespace, templated, crds_folder, revisions):
    """The last one is deployed."""
    sources = {
        f"templates/{each['kind']}-{each['metadata']['name']}.yaml".lower(): _yaml(each)
        for each in templated
    }
    values = {f"setting{number}": sentence(f"{name}{number}", 3) for number in range(200)}
    chart = {
        "metadata": {"apiVersion": "v2", "name": name, "version": "1.0.5"},
        "templates": [_file(*each) for each in sources.items()],
        "values": values,
        "files": [
            _file("README.md", sentence(name, 3000)),
            *(_file(f"crds/{each['metadata']['name']}.yaml", _yaml(each)) for each in crds_folder),
        ],
    }
    manifest = "".join(f"---\n# Source: {name}/{path}\n{text}" for path, text in sources.items())
    for version in range(1, revisions + 1):
        status = "deployed" if version == revisions else "superseded"
        release = {
            "name": name,
            "info": {"first_deployed": THEN, "last_deployed": THEN, "status": status},
            "chart": chart,
            "manifest": manifest,
            "version": version,
            "namespace": namespace,
        }
        packed = base64.b64encode(gzip.compress(json.dumps(release).encode(), 6))
        labels = {"owner": "helm", "name": name, "status": status, "version": str(version)}
        yield objects.manifest(
            "v1",
            "Secret",
            f"{namespace}/sh.helm.release.v1.{name}.v{version}",
            metadata={"labels": labels},
            type="helm.sh/release.v1",
            stringData={"release": packed.decode()},
        )
