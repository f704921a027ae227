"""Manifests as people save them."""

import json

from tests.unit.files.test_manifests import HEAD, read

SCALARS = """\
words: [y, N, on, OFF, Yes, oN, ~, Null, "no", =, <<, -x, ., +]
times: [2024-01-31, 2024-01-31T10:00:00Z, 1:30, 22:22]
integers: [0644, 0o17, 08, 0x1F, 0b11, -0b11, 1_000, +5, -0, 0_7, 9223372036854775807]
floats: [1.0, 1.10, 1e3, .5, -.5, 1., 1e999, 1.2.3, 100m, 12e03, 123456789012345678901234567890]
tags: [!!str 1, !!int "2", !!float 3, !!binary aGk=, !own 4, ! 5]
keys: {1: a, on: b, 1.50: c, 0x10: d, 2024-01-31: e, "<<": f}
twice: {a: 1, a: 2}
one: &one {a: 1, b: 1}
two: &two {b: 2, c: 2}
again: [&again 1, *again, &again 2, *again]
merged: {a: 0, <<: [*one, *two], c: 3}
"""


def test_scalars_mean_what_they_mean_to_kubectl(cluster):
    text = HEAD.replace("ConfigMap", "Widget") + SCALARS
    printed = cluster.run("kubectl", "label", "--local", "-f-", "-ojson", "a=b", stdin=text).stdout
    ours, theirs = read(text)[0].body, json.loads(printed)
    for key in ours.keys() - {"metadata"}:
        assert json.dumps(ours[key], sort_keys=True) == json.dumps(theirs[key], sort_keys=True)
