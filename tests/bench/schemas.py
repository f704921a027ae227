"""Schemas of our own making, with the proportions of the 18 CRDs of Argo CD, KEDA and Elemental."""

from itertools import count
from typing import NamedTuple

from tests.bench.prose import sentence, word
from tests.lab import objects

_BYTES_IN_A_WORD = 5.4


class Shape(NamedTuple):
    properties: int
    depth: int  # of nested schemas, counting the root and the items of lists
    described: int  # bytes, in all its descriptions
    texts: int = 10_000  # distinct descriptions: large schemas embed the same types many times


# The CRDs of each operator. The first two ship nine tenths of the bytes.
OPERATORS = (
    (Shape(1497, 12, 117_400, 110), Shape(7965, 17, 0), Shape(73, 9, 6900)),
    (
        Shape(1158, 16, 231_900, 800),
        Shape(142, 8, 4600, 20),
        Shape(142, 8, 4600, 20),
        Shape(80, 9, 6300),
        Shape(22, 5, 1400),
        Shape(22, 5, 1300),
    ),
    (Shape(270, 10, 34_600, 120), Shape(41, 5, 5900), Shape(7, 4, 600)),
    (Shape(88, 8, 12_200), Shape(83, 9, 4700), Shape(26, 7, 3400)),
    (Shape(76, 8, 10_500), Shape(37, 5, 4300), Shape(31, 9, 4100)),
)


def schema(seed, shape):
    """Its spec has `settings`, which the objects fill, and the bulk in `template`."""
    words, numbers = round(shape.described / shape.properties / _BYTES_IN_A_WORD), count()

    def described(**fields):
        text = f"{seed} {next(numbers) % shape.texts}"
        return fields | ({"description": sentence(text, words)} if words else {})

    def field(properties, depth, may_be_list=True):
        if not properties:
            return described(type="string")
        if may_be_list and depth > 2 and (depth % 3 == 0 or depth > properties + 1):
            return described(type="array", items=field(properties, depth - 1, False))
        width = properties if depth == 2 else min(7, max(1, properties // (depth - 1)))
        below = properties - width
        second = below // 3 if width > 1 and below > depth else 0
        sizes = [below - second, second, *[0] * width][:width]
        fields = {
            word(f"{seed} {depth} {n}", 6 + n % 4): field(size, depth - 1)
            for n, size in enumerate(sizes)
        }
        required = {"required": list(fields)[:1]} if properties % 2 else {}
        return described(type="object", properties=fields, **required)

    settings = {"type": "object", "additionalProperties": {"type": "string"}}
    return objects.schema(settings=settings, template=field(shape.properties - 3, shape.depth - 2))
