"""What a controller did in each scene, kept so that kdoctor can be held against it without it.

TOOL.yaml has the outcomes. TOOL.json.gz has each scene's objects, as the tool had written them.
"""

import gzip
import json
import re
from dataclasses import asdict
from pathlib import Path

import yaml

from tests.conformance.play import Outcome, Played, side_by_side
from tests.conformance.prediction import predict
from tests.conformance.stage import PARENTS
from tests.conformance.tools import tools_in
from tests.lab import objects

_FOLDER = Path(__file__).with_name("records")
_SET_BY_THE_SERVER = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields")
_FIRST = ("Namespace", "CustomResourceDefinition")
RECORDED = tools_in(each.stem for each in _FOLDER.glob("*.yaml"))


def save(tool, played):
    _FOLDER.mkdir(exist_ok=True)
    outcomes = {each.scene.name: {"id": each.scene.id, **_brief(each.outcome)} for each in played}
    text = yaml.safe_dump(outcomes, sort_keys=False, default_flow_style=None, width=100)
    (_FOLDER / f"{tool}.yaml").write_text(f"# `make conformance` writes this.\n{text}")
    clusters = {each.scene.id: [o for o in each.cluster if o["kind"] != "Pod"] for each in played}
    (_FOLDER / f"{tool}.json.gz").write_bytes(gzip.compress(json.dumps(clusters).encode(), mtime=0))


def _brief(outcome):
    """Of a refusal, the start is enough, without the name of any temporary file."""
    words = re.sub(r'"/[^"]*"', "FILE", " ".join(outcome.refused.split()))[:300]
    return {key: value for key, value in (asdict(outcome) | {"refused": words}).items() if value}


def outcomes(tool):
    """By the scene's id."""
    recorded = yaml.safe_load((_FOLDER / f"{tool}.yaml").read_text()).values()
    return {each.pop("id"): Outcome(**each) for each in recorded}


def replay(driver, tool, kdoctor):
    """Puts the objects back on a control plane with no controllers, and asks kdoctor again."""
    scenes, stage, happened = tool.table(), driver.stage, outcomes(tool)
    clusters = json.loads(gzip.decompress((_FOLDER / f"{tool}.json.gz").read_bytes()))
    stage.stop_controllers()
    types = {(o["kind"], o["apiVersion"]) for each in clusters.values() for o in each}
    for kind, api_version in types:
        if kind in PARENTS:
            group, _, version = api_version.partition("/")
            stage.api.create(objects.crd(kind, group, [version]))
    driver.announce()
    side_by_side(lambda scene: _restore(stage.api, clusters[scene.id]), scenes)
    for scene in scenes:
        driver.configure(scene.config)
        prediction = predict(kdoctor, driver.question(scene), scene)
        yield Played(scene, prediction, happened[scene.id], clusters[scene.id])


def _restore(api, recorded):
    def rank(obj):
        refers = "ownerReferences" in obj["metadata"] or obj["kind"] == "PersistentVolume"
        return refers, obj["kind"] == "PersistentVolume", obj["kind"] not in _FIRST

    uids = {}
    for obj in sorted(recorded, key=rank):
        was = obj["metadata"]
        metadata = {key: value for key, value in was.items() if key not in _SET_BY_THE_SERVER}
        text = json.dumps({**obj, "metadata": metadata})
        new = api.create(json.loads(re.sub(r"[0-9a-f-]{36}", lambda m: uids.get(m[0], m[0]), text)))
        uids[was["uid"]] = new["metadata"]["uid"]
        if obj["kind"] == "PersistentVolumeClaim":
            api.set_status(obj, **obj["status"])
        api.patch(obj, {"metadata": {"managedFields": was.get("managedFields") or [{}]}})
