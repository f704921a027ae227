"""Compare the names of workloads, finalizers and API groups word by word."""

import re
from collections.abc import Iterable
from functools import cache

# Words that say nothing about whose a name is.
_NEUTRAL = frozenset(
    """
    and api app application cleanup cloud cluster com config core crd custom default delete deletion
    dev external final finalize for hold infra infrastructure internal inuse k8 kube kubernete local
    main manager net not org protect protection resource server service sig system tech use xk8
    """.split()  # noqa: SIM905
)
_ROLES = frozenset(["finalizer", "finalizers", "operator", "controller"])
# Domains that many unrelated operators share. They count only if nothing else is left.
_SHARED = frozenset(["cattle", "coreo", "example", "github", "openshift", "test"])
_SHORTEST_STEM = 3
POD_SUFFIX = r"(-(\w*\d\w*|[^aeiou-]+)){0,2}"  # hashes and ordinals, which spell no word


def words_of(name: str) -> list[str]:
    """`acme.io/deleteS3Bucket` gives acme, io, delete, s3 and bucket."""
    words = re.findall(r"[A-Z][A-Z0-9]*(?![a-z0-9])|[A-Z]?[a-z0-9]+", name)
    return [word.lower() for word in words]


@cache
def phrases(name: str) -> frozenset[str]:
    """Every run of words in a name, spelled as stems are: `cert-manager` gives `certmanager`."""
    words = words_of(name)
    ends = range(len(words) + 1)
    return frozenset("".join(words[i:j]).removesuffix("s") for j in ends for i in range(j))


def whole(name: str) -> str:
    return "".join(words_of(name)).removesuffix("s")


def stems_of(labels: Iterable[str]) -> frozenset[str]:
    """Each label as one word, with and without a role such as `-operator`."""
    stems = _stems(labels)
    return stems - _SHARED or stems


@cache
def product_of(domain: str) -> frozenset[str]:
    """The last label that tells anything: `kueue` in `kueue.x-k8s.io`, `rook` in `ceph.rook.io`."""
    labels = domain.split(".")[:-1]
    telling = (_stems([label]) - _SHARED for label in reversed(labels))
    return next(filter(None, telling), _stems(labels))


def product_label(domain: str) -> str:
    """That label as it is spelled, since a stem such as `redi` is only for comparing."""
    labels = reversed(domain.split(".")[:-1])
    return next((each for each in labels if _stems([each]) & product_of(domain)), domain)


def within(domain: str, parent: str) -> bool:
    return bool(parent) and (domain == parent or domain.endswith(f".{parent}"))


def _stems(labels: Iterable[str]) -> frozenset[str]:
    stems = set()
    for words in map(words_of, labels):
        stems |= {"".join(words), "".join(word for word in words if word not in _ROLES)}
    singular = {stem.removesuffix("s") for stem in stems if len(stem) >= _SHORTEST_STEM}
    return frozenset(singular) - _NEUTRAL - _ROLES
