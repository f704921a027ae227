"""Load a healthy cluster of production's proportions, in blocks of 1,000 pods."""

from contextlib import contextmanager

from tests.bench import apps, helm_records
from tests.bench.measuring import in_parallel
from tests.bench.operators import Operator
from tests.bench.prose import word
from tests.lab import objects
from tests.lab.api import MERGE
from tests.lab.backend import Backend
from tests.lab.waiting import until

PODS = 1000
NAMESPACES = 50  # each with one Helm release
NODES = 30
REPLICAS = (3, 3, 4, 3, 3, 4)  # of the Deployments in a namespace
EVENTS_PER_APP = 5
TEAMS = 4  # with a RoleBinding in each namespace, besides one for each Deployment
REVISIONS = 5
CRDS = (4, 4, 4, 3, 3)  # of each operator
WEBHOOKS = 4
FINALIZED = 100  # objects of each operator
FINALIZERS = 6  # of each operator, where they are many
CONTROLLER = "kube-controller-manager"


def _namespaces(block):
    return [word(f"namespace {block} {number}") for number in range(NAMESPACES)]


def _operators(block):
    return [Operator(*each) for each in zip(_namespaces(block), CRDS, strict=False)]


def _finalized(block, operator, finalizers=("cleanup",)):
    homes = _namespaces(block)
    return [
        operator.nth_object(n, homes[n % NAMESPACES], finalizers[n % len(finalizers)])
        for n in range(FINALIZED)
    ]


def _of_release(manifest, release):
    marks = {"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": release}
    labels = apps.labels_of(f"{release}/{manifest['metadata']['name'].partition('.')[0]}")
    return manifest | {"metadata": manifest["metadata"] | {"labels": labels, "annotations": marks}}


def _run(api, path, replicas, nodes):
    """A Deployment, and what the controllers and the kubelet make of it. Returns its pods."""
    home, _, name = path.partition("/")
    deployment = api.create(_of_release(apps.deployment(path, replicas), home), "helm")
    api.set_status(deployment, **apps.set_status(replicas))
    for revision in (1, 2):
        api.create(apps.replica_set(deployment, revision, 0), CONTROLLER)
    current = api.create(apps.replica_set(deployment, 3, replicas), CONTROLLER)
    api.set_status(current, **apps.set_status(replicas))
    pods = [
        api.create(apps.pod(current, n, nodes[n], claim=None if n else name), CONTROLLER)
        for n in range(replicas)
    ]
    for pod in pods:
        api.set_status(pod, **apps.pod_status(pod))
    return pods


def _install_app(api, path, replicas, nodes):
    """Returns what its chart renders."""
    home, _, name = path.partition("/")
    claim = objects.claim(path)
    claim["spec"]["volumeName"] = f"pvc-{home}-{name}"
    account = objects.manifest("v1", "ServiceAccount", path)
    templated = [claim, account, objects.service(path), objects.binding("view", path, path)]
    claim, *_ = [api.create(_of_release(each, home), "helm") for each in templated]
    for each in (claim, api.create(apps.volume(claim), "csi-provisioner")):
        api.set_status(each, phase="Bound")
    pods = _run(api, path, replicas, nodes)
    for number in range(EVENTS_PER_APP):
        api.create(apps.event(pods[number % replicas], number), "kubelet")
    return [_of_release(each, home) for each in (*templated, apps.deployment(path, replicas))]


def _install_release(api, block, number, nodes):
    """The first namespaces hold the operators. Every other one has its CRDs in crds/."""
    home = _namespaces(block)[number]
    api.create(objects.namespace(home))
    for team in range(TEAMS):
        api.create(objects.binding("edit", f"person-{number}-{team}", f"{home}/team-{team}"))
    paths = [f"{home}/{word(f'{home} {n}')}" for n in range(len(REPLICAS))]
    templated, crds_folder = [], []
    if number < len(CRDS):
        operator = _operators(block)[number]
        paths[0] = operator.path
        crds_folder = operator.crds() if number % 2 else []
        own = operator.rbac() + ([] if crds_folder else operator.crds())
        templated = [_of_release(each, home) for each in own]
        for each in (*templated, *crds_folder):
            api.create(each, "helm")
    for path, replicas in zip(paths, REPLICAS, strict=True):
        templated += _install_app(api, path, replicas, nodes[number % (NODES - replicas) :])
    for record in helm_records.records(home, home, templated, crds_folder, REVISIONS):
        api.create(record, "Helm")


def load_block(cluster, cleanup, block):
    api = cluster.api
    nodes = [f"node-{block}-{number}" for number in range(NODES)]
    in_parallel(lambda name: api.create(apps.node(name), "kubelet"), nodes)
    in_parallel(lambda number: _install_release(api, block, number, nodes), range(NAMESPACES))
    for operator in _operators(block):
        manager = f"{operator.name}-operator"
        in_parallel(lambda obj, by=manager: api.create(obj, by), _finalized(block, operator))
    for operator in _operators(block)[:WEBHOOKS]:
        backend = cleanup.enter_context(Backend(cluster, f"{operator.name}/webhook"))
        api.create(operator.webhooks(backend.config), "helm")


@contextmanager
def many_finalizers(api, blocks):
    """Each operator spreads several finalizers over its objects."""

    def spread(finalizers):
        def patch(operator, obj):
            change = {"metadata": {"finalizers": obj["metadata"]["finalizers"]}}
            api.request("PATCH", f"{api.path(obj)}?fieldManager={operator}-operator", change, MERGE)

        work = [
            (operator.name, obj)
            for block in range(blocks)
            for operator in _operators(block)
            for obj in _finalized(block, operator, finalizers)
        ]
        in_parallel(lambda each: patch(*each), work)

    spread([word(f"finalizer {number}") for number in range(FINALIZERS)])
    yield
    spread(["cleanup"])


@contextmanager
def operators_gone(api, blocks):
    """Their Deployments, pods and rights are deleted. Their CRDs and objects stay."""
    operators = [operator for block in range(blocks) for operator in _operators(block)]

    def remove(operator):
        api.delete(*operator.rbac())
        api.delete(objects.deployment(operator.path), propagationPolicy="Background")
        pods = f"/api/v1/namespaces/{operator.name}/pods?labelSelector=app={operator.name}-operator"

        def is_gone():  # no kubelet ends them
            return not api.request("DELETE", pods, {"gracePeriodSeconds": 0})["items"]

        until(is_gone, "the operator's pods to go")

    def restore(operator):
        for each in operator.rbac():
            api.create(_of_release(each, operator.name), "helm")
        _run(api, operator.path, REPLICAS[0], ["node-0-0"] * REPLICAS[0])

    in_parallel(remove, operators)
    yield
    in_parallel(restore, operators)
