"""kdoctor's commands are run as it prints them, while the real controller looks on."""

import pytest

from tests.conformance.play import set_up
from tests.conformance.scene import (
    HOLD,
    HOME,
    REMOVED,
    Scene,
    claim,
    config,
    deployment,
    marked,
    owned,
    patch,
)
from tests.conformance.scenes.argocd import DOMAIN, sync
from tests.conformance.scenes.kustomization import spec
from tests.conformance.stage import is_held, title
from tests.conformance.tools import running
from tests.conformance.with_controllers import CONTROLLERS, PROGRAMS
from tests.conftest import AT_ONCE
from tests.lab import order
from tests.lab.charts import type_in
from tests.lab.waiting import until


def only(*names):
    return pytest.mark.parametrize("tool", [e for e in CONTROLLERS if e.name in names], ids=str)


@pytest.fixture
def driver(tool, tmp_path):
    with running(tool, tmp_path, PROGRAMS) as started:
        yield started


def why(kdoctor, parent):
    meta = parent["metadata"]
    return kdoctor.json(
        "why", f"{parent['kind']}/{meta['name']}", "-n", meta["namespace"], *AT_ONCE
    )


@only("argocd", "kustomize-controller", "helm-controller")
def test_the_way_that_keeps_loses_no_claim(driver, kdoctor_for):
    installed = [claim(), config(), deployment()]
    scene = Scene("keep", installed, REMOVED, others=[owned(claim(name="its"), deployment())])
    set_up(driver, [scene])
    found = kdoctor_for(driver.stage).json("check", *driver.question(scene).arguments)

    order.follow(driver.stage, order.keeping(found))

    driver.api.wait_gone(driver.parent(scene, "before"))
    driver.stage.settle()
    left = {title(each).replace(scene.id, HOME) for each in driver.stage.look()[scene.id]}
    assert {title(claim()), title(claim(name="its"))} < left and title(config()) not in left


@only("argocd")
def test_an_old_approval_does_not_hide_that_a_new_one_is_needed(driver, kdoctor_for):
    scene = Scene("confirm", [claim(sync("Delete=confirm"))], REMOVED)
    set_up(driver, [scene])
    parent, old = (
        driver.parent(scene, "before"),
        {f"{DOMAIN}/deletion-approved": "2020-01-01T00:00:00Z"},
    )
    driver.stage.put(patch(parent, old))
    driver.api.delete(parent)
    until(lambda: driver.has_logged(scene, "requires manual confirmation"), "Argo CD to halt")

    (finding,) = why(kdoctor_for(driver.stage), parent).findings(kind="Application")
    assert "waits for someone to confirm" in finding["message"]
    type_in(driver.stage, finding["advice"][0]["command"])

    driver.api.wait_gone(parent, scene.own(claim()))


@only("kustomize-controller")
def test_a_kustomization_waits_for_its_objects_only_if_it_is_told_to(driver, kdoctor_for):
    held = [marked(config(), finalizers=[HOLD])]
    waiting = Scene("waits", held, REMOVED, spec(deletionPolicy="WaitForTermination"))
    hasty = Scene("does not wait", held, REMOVED)
    set_up(driver, [waiting, hasty])
    parents = [driver.parent(each, "before") for each in (waiting, hasty)]
    driver.stage.put(marked(patch(parents[1]), finalizers=["finalizers.fluxcd.io", HOLD]))
    driver.api.delete(*parents)
    for scene in (waiting, hasty):
        until(lambda scene=scene: is_held(driver.api.get(scene.own(config()))), "the deletion")
    until(lambda: driver.api.finalizers(parents[1]) == [HOLD], "Flux to let go")

    said = [why(kdoctor_for(driver.stage), each).out for each in parents]

    assert "finalizers.fluxcd.io" in driver.api.finalizers(parents[0])
    assert ["it waits for ConfigMap" in each for each in said] == [True, False]
