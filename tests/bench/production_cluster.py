"""Load a healthy cluster of production's proportions, in blocks of 1,000 pods."""

from contextlib import contextmanager
from itertools import product

from tests.bench import apps, helm_records, schemas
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
WEBHOOKS = 4
FINALIZED = 100  # objects of each operator
FINALIZERS = 6  # of each operator, where they are many
CONTROLLER = "kube-controller-manager"


def _namespaces(block):
    return [word(f"namespace {block} {number}") for number in range(NAMESPACES)]


def _operators(block):
    return [Operator(*each) for each in zip(_namespaces(block), schemas.OPERATORS, strict=False)]


def all_operators(blocks):
    return [operator for block in range(blocks) for operator in _operators(block)]


def _finalized(block, operator, finalizers=("cleanup",)):
    homes = _namespaces(block)
    return [
        operator.nth_object(n, homes[n % NAMESPACES], finalizers[n % len(finalizers)])
        for n in range(FINALIZED)
    ]


def _rendered(manifest, release):
    labels = apps.labels_of(f"{release}/{manifest['metadata']['name'].partition('.')[0]}")
    return manifest | {"metadata": manifest["metadata"] | {"labels": labels}}


def _of_release(manifest, release):
    """Helm adds its annotations as it applies an object, so they are not in its record."""
    marks = {"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": release}
    rendered = _rendered(manifest, release)
    return rendered | {"metadata": rendered["metadata"] | {"annotations": marks}}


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


def _app_paths(block, number):
    """The first namespaces hold the operators."""
    home = _namespaces(block)[number]
    paths = [f"{home}/{word(f'{home} {n}')}" for n in range(len(REPLICAS))]
    return (
        [_operators(block)[number].path, *paths[1:]] if number < len(schemas.OPERATORS) else paths
    )


def _beside_a_deployment(path):
    claim = objects.claim(path)
    claim["spec"]["volumeName"] = f"pvc-{path.replace('/', '-')}"
    account = objects.manifest("v1", "ServiceAccount", path)
    return [claim, account, objects.service(path), objects.binding("view", path, path)]


def _guards(paths):
    """Every second Deployment has a budget, and every third an autoscaler."""
    scaled = list(zip(paths, REPLICAS, strict=True))[2::3]
    return [*map(apps.budget, paths[::2]), *(apps.autoscaler(*each) for each in scaled)]


def _install_app(api, path, replicas, nodes):
    home = path.partition("/")[0]
    claim, *_ = [api.create(_of_release(e, home), "helm") for e in _beside_a_deployment(path)]
    for each in (claim, api.create(apps.volume(claim), "csi-provisioner")):
        api.set_status(each, phase="Bound")
    pods = _run(api, path, replicas, nodes)
    for number in range(EVENTS_PER_APP):
        api.create(apps.event(pods[number % replicas], number), "kubelet")


def _records(block, number, has_crds_folder=False):
    home, chart, crds_folder = _namespaces(block)[number], [], []
    if number < len(schemas.OPERATORS):
        operator = _operators(block)[number]
        chart += operator.rbac()
        (crds_folder if has_crds_folder else chart).extend(operator.crds())
    for path, replicas in zip(_app_paths(block, number), REPLICAS, strict=True):
        chart += [*_beside_a_deployment(path), apps.deployment(path, replicas)]
    templated = [_rendered(each, home) for each in (*chart, *_guards(_app_paths(block, number)))]
    return list(helm_records.records(home, home, templated, crds_folder, REVISIONS))


def _install_release(api, block, number, nodes):
    home = _namespaces(block)[number]
    level = {"pod-security.kubernetes.io/enforce": "baseline"}
    api.create(objects.namespace(home, metadata={"labels": level}))
    for team in range(TEAMS):
        api.create(objects.binding("edit", f"person-{number}-{team}", f"{home}/team-{team}"))
    for operator in _operators(block)[number : number + 1]:
        for each in (*operator.rbac(), *operator.crds()):
            api.create(_of_release(each, home), "helm")
    for path, replicas in zip(_app_paths(block, number), REPLICAS, strict=True):
        _install_app(api, path, replicas, nodes[number % (NODES - replicas) :])
    for each in _guards(_app_paths(block, number)):
        api.create(_of_release(each, home), "helm")
    for record in _records(block, number):
        api.create(record, "Helm")


def load_block(api, block):
    version = api.request("GET", "/version")["gitVersion"]

    def join(name):  # no controller lifts the taint of a new node
        api.patch(api.create(apps.node(name, version), "kubelet"), {"spec": {"taints": None}})

    nodes = [f"node-{block}-{number}" for number in range(NODES)]
    in_parallel(join, nodes)
    in_parallel(lambda number: _install_release(api, block, number, nodes), range(NAMESPACES))
    for operator in _operators(block):
        manager = f"{operator.name}-operator"
        in_parallel(lambda obj, by=manager: api.create(obj, by), _finalized(block, operator))


def serve_webhooks(cluster, cleanup, blocks):
    """They are not kept with the data, since their ports and certificates are this run's."""
    for operator in (each for block in range(blocks) for each in _operators(block)[:WEBHOOKS]):
        backend = cleanup.enter_context(Backend(cluster, path := f"{operator.name}/webhook"))
        hooks = cluster.api.create(operator.webhooks(backend.config), "helm")
        endpoints = objects.manifest("discovery.k8s.io/v1", "EndpointSlice", path)
        cleanup.callback(cluster.api.delete, hooks, backend.service, endpoints)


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
def crds_folders(api, blocks):
    """The charts with the large CRDs ship them in crds/, so each is compared with the live one."""

    def store(has_crds_folder):
        for block, number in product(range(blocks), (0, 1)):
            deployed = _records(block, number, has_crds_folder)[-1]
            api.patch(deployed, {"stringData": deployed["stringData"]})

    store(True)
    yield
    store(False)


@contextmanager
def operators_gone(api, blocks):
    """Their Deployments, pods and rights are deleted. Their CRDs and objects stay."""
    operators = all_operators(blocks)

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
