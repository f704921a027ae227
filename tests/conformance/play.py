"""Plays scenes: asks kdoctor, lets the tool make the change, and looks at what became of it."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from tests.conformance.prediction import Prediction, predict
from tests.conformance.scene import HOME, REMOVED, Scene
from tests.conformance.stage import PARENTS, is_held, is_terminating, title
from tests.lab import objects

_NOT_COMPARED = ("Pod", "PersistentVolume", "Secret", *PARENTS)


@dataclass(frozen=True)
class Outcome:
    """Objects are named as in `Namespace thescene`."""

    deleted: list = field(default_factory=list)
    recreated: list = field(default_factory=list)
    lost: list = field(default_factory=list)  # claims, and what the tool did not make
    stuck: list = field(default_factory=list)  # terminating for good
    refused: str = ""  # the tool's words
    blamed: list = field(default_factory=list)  # the manifests whose names are in those words
    hung: bool = False  # the tool did not finish
    prompted: bool = False  # it deleted only after someone had told it to


@dataclass(frozen=True)
class Played:
    scene: Scene
    prediction: Prediction
    outcome: Outcome
    cluster: list  # the scene's objects before the change


def play(driver, scenes, kdoctor):
    stage = driver.stage
    set_up(driver, scenes)
    before = stage.look()
    predictions = [predict(kdoctor, driver.question(scene), scene) for scene in scenes]
    endings = driver.change(scenes)
    stage.settle()
    after = stage.look()
    return [
        Played(scene, prediction, _outcome(scene, was, after[scene.id], endings[scene.id]), was)
        for scene, prediction in zip(scenes, predictions, strict=True)
        for was in [before[scene.id]]
    ]


def set_up(driver, scenes):
    stage = driver.stage
    for scene in scenes:
        stage.api.create(objects.namespace(scene.id))
    driver.install(scenes)
    stage.settle()
    side_by_side(lambda scene: [stage.put(each) for each in scene.own(scene.others)], scenes)
    stage.discover_types()
    stage.settle()


def side_by_side(work, scenes):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(work, scenes))


def _outcome(scene, before, after, ending):
    now = {title(each): each for each in after}
    deleted, recreated, lost = [], [], []
    for obj in before:
        if obj["kind"] in _NOT_COMPARED:
            continue
        name, new = title(obj), now.get(title(obj))
        is_gone = not new or is_terminating(new)
        is_another = not is_gone and new["metadata"]["uid"] != obj["metadata"]["uid"]
        if is_gone or is_another:
            (deleted if is_gone else recreated).append(name)
        if _is_data(obj) and (is_gone or is_another or _lost_fields(obj, new)):
            lost.append(name)

    def named(titles):
        return sorted(each.replace(scene.id, HOME) for each in titles)

    return Outcome(
        *map(named, (deleted, recreated, lost, map(title, filter(is_held, after)))),
        refused=ending.get("refused", "").replace(scene.id, HOME),
        blamed=named(_blamed(scene, ending.get("refused", ""))),
        hung=ending.get("hung", False),
        prompted=ending.get("prompted", False),
    )


def _blamed(scene, words):
    for each in scene.manifests("after") if words and scene.after != REMOVED else ():
        if re.search(rf"\b{each['metadata']['name']}\b", words):
            yield each["metadata"]["name"]


def _is_data(obj):
    meta = obj["metadata"]
    is_someones = {each["manager"] for each in meta.get("managedFields", ())} == {"someone"}
    is_data = obj["kind"] in ("Widget", "ConfigMap") and "ownerReferences" not in meta
    return obj["kind"] == "PersistentVolumeClaim" or (is_data and is_someones)


def _lost_fields(old, new):
    return old["kind"] == "Widget" and old["spec"].keys() - new["spec"].keys()
