"""For random graphs of owners, CRDs and namespaces: nothing vanishes unannounced."""

import os
from random import Random

import pytest

from tests.conftest import AT_ONCE
from tests.lab import objects, scenes
from tests.lab.leftovers import OF_A_GONE_RELEASE, backups
from tests.lab.reset import debris
from tests.lab.scenes import CLEANUP
from tests.lab.waiting import until

SEEDS = range(int(os.environ.get("REACH_SEEDS", "3")))
HOMES = ("north", "south", "west")
KINDS = [
    lambda home, name: objects.config_map(f"{home}/{name}", data={"name": name}),
    lambda home, name: objects.secret(f"{home}/{name}", password=f"secret-of-{name}"),
    lambda home, name: objects.widget(f"{home}/{name}", spec={"name": name}),
    lambda home, name: objects.widget(f"{home}/{name}", "Gadget", spec={"name": name}),
    lambda home, name: objects.cluster_role(name, objects.rule([f"{name}.example.org"])),
]


def graph(api, random):
    """Objects with up to two earlier owners. Some are left over, and some have a finalizer."""
    crds = [objects.crd(kind) for kind in ("Widget", "Gadget")]
    made = [api.create(each) for each in (*map(objects.namespace, HOMES), *crds)]
    for crd in crds:
        scenes.await_condition(api, crd, "Established", "True")
    for number in range(30):
        obj = random.choice(KINDS)(random.choice(HOMES), f"o{number}")
        meta = obj["metadata"]
        possible = [
            e for e in made if e["metadata"].get("namespace") in (None, meta.get("namespace"))
        ]
        owners = random.sample(possible[-6:], random.choice([0, 0, 1, 1, 1, 2]))
        meta["ownerReferences"] = list(map(objects.owner_reference, owners))
        if obj["kind"] != "ClusterRole" and random.random() < 0.2:
            meta["finalizers"] = [CLEANUP]
        elif not owners and obj["kind"] != "Secret":
            meta |= OF_A_GONE_RELEASE
        made.append(api.create(obj))
    return made


def delete_some(api, random, made):
    held = [each for each in made if each["metadata"].get("finalizers")]
    for each in (*random.sample(held, len(held) // 2), random.choice(made[:5])):
        if api.get(each):
            api.delete(each, propagationPolicy=random.choice(["Background", "Foreground"]))


def settled(cluster):
    """What exists, by uid, once no controller owes a deletion."""

    def at_rest():
        found = debris(cluster.api, cluster.baseline)
        uids = {meta["uid"] for meta in found.values()}
        owed = [path for path, meta in found.items() if is_owed(path, meta, found, uids)]
        return None if owed else {"": None} | {m["uid"]: (p, m) for p, m in found.items()}

    return {uid: each for uid, each in until(at_rest, "the controllers", 120).items() if uid}


def is_owed(path, meta, found, uids):
    if "deletionTimestamp" in meta:
        return CLEANUP not in meta.get("finalizers", ()) and not holders(path, meta, found)
    owners = {each["uid"] for each in meta.get("ownerReferences", ())}
    staying = {
        m["uid"] for m in found.values() if "foregroundDeletion" not in m.get("finalizers", ())
    }
    going = (p for p, m in found.items() if "deletionTimestamp" in m)
    return bool(owners - staying) or any(contains(each, path, meta) for each in going)


def holders(path, meta, found):
    waits = "foregroundDeletion" in meta.get("finalizers", ())
    return [
        p
        for p, m in found.items()
        if contains(path, p, m)
        or (waits and meta["uid"] in (o["uid"] for o in m.get("ownerReferences", ())))
    ]


def contains(container, path, meta):
    kind, _, name = container.rpartition("/")
    if kind.endswith("customresourcedefinitions"):
        return f"/{name.partition('.')[0]}/" in path
    return kind == "/api/v1/namespaces" and meta.get("namespace") == name


def content(api, path):
    obj = api.find(path) or {}
    owners = obj.get("metadata", {}).get("ownerReferences", [])
    return {key: obj.get(key) for key in ("kind", "data", "spec", "rules")}, owners


@pytest.mark.parametrize("seed", SEEDS)
def test_what_vanishes_was_shown_and_backed_up_and_what_is_reversible_returns(
    cluster, api, kdoctor, seed
):
    random = Random(seed)
    cluster.stop_controllers()  # for 30 s, the garbage collector knows the types of earlier tests
    try:
        made = graph(api, random)
    finally:
        cluster.start_controllers()
    delete_some(api, random, made)
    before = settled(cluster)
    contents = {path: content(api, path)[0] for path, _ in before.values()}

    withheld = kdoctor.json("fix", "leftovers", "--dry-run", *AT_ONCE).steps("withheld")
    commands = sorted({step["commandForAll"] or step["command"] for step in withheld})
    strip = f"kdoctor fix finalizers --yes --force --finalizer {CLEANUP} --stuck-after 0s"
    vanished = set()
    for command in (*commands[:1], strip):
        fixed = kdoctor.json(*command.split()[1:])
        applied = fixed.steps("applied")
        gone = before.keys() - settled(cluster).keys() - vanished
        shown = {each["uid"] for step in applied for each in (step["object"], *step["reach"])}
        assert [before[uid][0] for uid in gone - shown] == []
        assert [before[uid][0] for uid in gone - backups().keys()] == []
        vanished |= gone
        reversible = [
            step for step in applied if step["reversible"] and "Delete" in step["summary"]
        ]
        if reversible:
            promised = {e["uid"] for step in reversible for e in (step["object"], *step["reach"])}
            undone = kdoctor.json("undo", "--yes")
            assert undone.code == 0, undone.out
            before = check_restored(cluster, before, promised & gone, contents)
    assert vanished


def check_restored(cluster, before, promised, contents):
    now = settled(cluster)
    for uid in promised:
        path, meta = before[uid]
        is_now, owners = content(cluster.api, path)
        assert is_now == contents[path], path
        was_owned_by = [o["name"] for o in meta.get("ownerReferences", ()) if o["uid"] in promised]
        assert set(was_owned_by) <= {each["name"] for each in owners}, path
    return now
