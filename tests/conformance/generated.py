"""Scenes that nobody wrote: seeded combinations of kinds, changes, marks and settings."""

from functools import reduce
from random import Random

from tests.conformance.scene import (
    INNER,
    REMOVED,
    Scene,
    claim,
    config,
    crd,
    deployment,
    in_crds_folder,
    marked,
    merged,
    namespace,
    owned,
    patch,
    stateful_set,
    unplaced,
    widget,
)
from tests.conformance.scenes.common import (
    INSTANCE,
    INVALID,
    MISSPELT,
    NARROWER,
    RESELECTED,
    SCALED_UP,
    SHARED,
)


def generated(tool, seed):
    choices, random = tool.choices(), Random(f"{tool.name} {seed}")
    settings = reduce(merged, _some(random, choices.settings, 0.9), {})
    is_a_chart = choices.is_a_chart(settings)
    is_removed = random.random() < 0.25
    before, after, others = [], [], []
    for part in random.sample(_PARTS, random.randint(1, 4)):
        old, variants, extras = part(random, is_a_chart)
        new = random.choice([None, None, old, old, *variants])
        marks = [*choices.marks, *[None] * len(choices.marks)]
        kept_marks = random.choice(marks)
        new_marks = kept_marks
        if random.random() < 0.3:
            new_marks = random.choice([*marks, *choices.new_marks])
        is_unplaced = choices.has_a_home(settings) and random.random() < 0.3

        def written(obj, annotations, is_unplaced=is_unplaced):
            obj = marked(obj, annotations)
            return unplaced(obj) if is_unplaced else obj

        before.append(written(old, kept_marks))
        if new:
            after.append(written(new, new_marks))
        others += extras
        if random.random() < 0.15:
            others.append(patch(old, random.choice(choices.live_marks)))
    return Scene(
        f"seed {seed}",
        before,
        REMOVED if is_removed else after,
        settings,
        {} if is_removed else reduce(merged, _some(random, choices.new_settings, 0.25), {}),
        others,
        random.choice(choices.configs),
    )


def _some(random, options, how_many):
    return [each for each in options if random.random() < how_many / len(options)]


def _maybe(random, *objects):
    return [each for each in objects if random.random() < 0.6]


# Each part is an object, what it may change into, and what someone else adds to it.


def _claim(random, is_a_chart):
    return claim(), [SHARED, marked(claim(), labels={"tier": "gold"})], []


def _deployment(random, is_a_chart):
    changes = [RESELECTED, RESELECTED, deployment(replicas=2), random.choice([INVALID, MISSPELT])]
    return deployment(), changes, _maybe(random, owned(claim(name="owned"), deployment()))


def _stateful_set(random, is_a_chart):
    policies = {each: random.choice(["Retain", "Delete"]) for each in ("whenDeleted", "whenScaled")}
    same = {"labels": random.choice([None, INSTANCE]), **policies}
    changes = [stateful_set(replicas=1, **same), stateful_set(size="2Gi", replicas=2, **same)]
    changes.append(merged(stateful_set(**same), {"spec": {"replicas": None}}))
    return stateful_set(replicas=2, **same), changes, random.choice([[], [], [SCALED_UP]])


def _crd(random, is_a_chart):
    def placed(obj):
        obj = marked(obj, labels=labels)
        return in_crds_folder(obj) if is_in_folder else obj

    labels = random.choice([None, None, INSTANCE])
    is_in_folder = is_a_chart and random.random() < 0.5
    changes = [NARROWER, crd(fields=["size", "colour", "shape"]), crd(versions=["v2", "v1"])]
    objects = random.choice([[], [widget()], [widget(), owned(claim(name="its"), widget())]])
    return placed(crd()), [*map(placed, changes), marked(crd(), labels=labels)], objects


def _namespace(random, is_a_chart):
    content = _maybe(random, claim(home=INNER), config(home=INNER))
    return namespace(), [marked(namespace(), labels={"tier": "gold"})], content


def _config(random, is_a_chart):
    frozen = random.choice([True, False])
    return config(immutable=frozen), [config(value="b", immutable=frozen)], []


_PARTS = (_claim, _deployment, _stateful_set, _crd, _namespace, _config)
