"""The released data, and how to compare today's with it."""

from functools import cache, reduce
from pathlib import Path

import yaml

RELEASED = Path(__file__).with_name("released")
# From a real control plane, less the objects that one boots with. It holds every kind of query.
SNAPSHOT = RELEASED / "snapshot.json"
SAVED = ("check", "--snapshot", SNAPSHOT)
VERSIONS = {"0.1.0": RELEASED, "0.2.0": RELEASED / "0.2.0"}
SAMPLES = Path(__file__).parent.with_name("samples")


@cache
def released(name):
    """What all versions together have released."""
    files = (folder / f"{name}.yaml" for folder in VERSIONS.values())
    return reduce(_joined, (yaml.safe_load(file.read_text()) for file in files if file.exists()))


def _joined(earlier, added):
    if isinstance(earlier, list):
        return earlier + added
    both = {key: _joined(earlier[key], added[key]) for key in earlier.keys() & added.keys()}
    return earlier | added | both


def make_routine(finalizer):
    """Only a finalizer that has an entry is stripped without `--force`."""
    Path(".kdoctor.yaml").write_text(f"finalizers: [{{name: {finalizer}, risk: bookkeeping}}]")


def lost(then, now, path=""):
    """What `then` has and `now` lacks or has changed. Lists count as sets."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [
            loss
            for key, value in then.items()
            for loss in (
                lost(value, now[key], f"{path}/{key}") if key in now else [f"{path}/{key}"]
            )
        ]
    if isinstance(then, list) and isinstance(now, list):
        return [f"{path}/{item}" for item in then if item not in now]
    return [] if then == now else [f"{path} was {then!r}, and is {now!r}"]


def key_types(value):
    """The type of every key that is not null, such as `findings[].object.name: str`."""
    return {path: type(leaf).__name__ for path, leaf in _leaves(value, "") if leaf is not None}


def _leaves(value, path):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, f"{path}[]")
    else:
        yield path, value


def lost_details(findings):
    """The released `details` keys that these findings lack."""
    keys = {code: keys for codes in released("codes").values() for code, keys in codes.items()}
    return [
        loss
        for each in findings
        for loss in lost(keys.get(each["code"], []), list(each["details"]), each["code"])
    ]
