"""What must hold on every cluster, tried on generated ones."""

import tempfile
from datetime import timedelta
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kdoctor.commands.snapshot import save
from kdoctor.files.snapshot_file import SavedCluster
from kdoctor.operations import RemoveFinalizer, RemoveWebhook
from kdoctor.output.document import document
from kdoctor.repair.planning import make_plan
from kdoctor.repair.request import Request
from tests.lab import fake_cluster, objects

seeded = settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

# What the tests know about each finalizer, apart from the catalogue.
HARMLESS = {"acme.io/cleanup": "acme.io", "finalizer.keda.sh": "keda.sh"}
FINALIZERS = [
    *HARMLESS,
    "karpenter.sh/termination",
    "longhorn.io",
    "kubernetes.io/pvc-protection",
    "foregroundDeletion",
]
HOMES = ["shop", "depot"]
NEEDED_FOR_A_VERDICT = ["pods", "deployments.apps", "leases.coordination.k8s.io"]


@st.composite
def maybe_deleted(draw, obj):
    seconds = draw(st.sampled_from([None, 1, 3600]))
    return fake_cluster.with_uid(fake_cluster.deleted(obj, seconds=seconds) if seconds else obj)


@st.composite
def clusters(draw):
    made = [
        draw(maybe_deleted(objects.namespace(home, spec={"finalizers": ["kubernetes"]})))
        for home in HOMES
    ]
    content = []
    for number in range(draw(st.integers(1, 6))):
        kind = draw(
            st.sampled_from([objects.widget, objects.config_map, objects.claim, objects.pod])
        )
        finalizers = draw(st.lists(st.sampled_from(FINALIZERS), max_size=2, unique=True))
        owners = draw(st.lists(st.sampled_from(content), max_size=1)) if content else []
        home = owners[0]["metadata"]["namespace"] if owners else draw(st.sampled_from(HOMES))
        content.append(
            draw(maybe_deleted(kind(f"{home}/o{number}", finalizers=finalizers, owners=owners)))
        )
    installed = draw(st.sets(st.sampled_from(sorted(HARMLESS.values()))))
    for group in sorted(installed):
        made += fake_cluster.operator(
            group.replace(".", "-"), objects.rule([group]), ready=draw(st.booleans())
        )
    if draw(st.booleans()):
        groups = [draw(st.sampled_from(["acme.io", "", "*"]))]
        policy = draw(st.sampled_from(["Fail", "Ignore"]))
        hook = objects.webhook(
            "a.acme.io", objects.client_config("ops/a"), groups, failurePolicy=policy
        )
        made.append(objects.webhook_configuration("hooks", hook))
    if draw(st.booleans()):
        made.append(objects.service("ops/a"))
    forbidden = draw(
        st.lists(st.sampled_from([*NEEDED_FOR_A_VERDICT, "services", *[None] * 8]), max_size=1)
    )
    return [*made, *content], installed, forbidden


@seeded
@given(
    clusters(),
    st.booleans(),
    st.sampled_from([(), ("finalizers",), ("webhooks", "namespaces")]),
    st.sets(st.sampled_from(FINALIZERS)),
)
def test_yes_plans_nothing_risky_or_manual(cluster, include_live, names, selected):
    manifests, installed, forbidden = cluster
    by_uid = {each["metadata"].get("uid"): each for each in map(fake_cluster.with_uid, manifests)}
    source = fake_cluster.FakeCluster(*manifests, forbidden=forbidden)
    # The flag must count for the first, and for none of those that the catalogue knows.
    exam = fake_cluster.examined(source, harmless=tuple(FINALIZERS))
    request = Request(names=names, include_live=include_live, finalizers=tuple(selected))

    for step in (each for each in make_plan(exam, request) if each.status == "planned"):
        assert step.fix.safety == "routine"
        operation, target = step.fix.operation, by_uid[step.object.uid]
        if isinstance(operation, RemoveFinalizer):
            assert (
                HARMLESS.get(operation.finalizer, "unlisted") in set(HARMLESS.values()) - installed
            )
            assert not set(forbidden) & set(NEEDED_FOR_A_VERDICT)
            home = next(
                each for each in manifests if each["metadata"]["name"] == step.object.namespace
            )
            going = any("deletionTimestamp" in each["metadata"] for each in (target, home))
            assert going or include_live
            assert not (going and owns_pods_or_volumes(target, manifests))
        if isinstance(operation, RemoveWebhook):
            (hook,) = target["webhooks"]
            assert hook["failurePolicy"] == "Ignore" or hook["rules"][0]["apiGroups"] == ["acme.io"]
            assert "services" not in forbidden
            assert not any(each["kind"] == "Service" for each in manifests)


def owns_pods_or_volumes(owner, manifests):
    return any(
        each["kind"] in ("Pod", "PersistentVolumeClaim") or owns_pods_or_volumes(each, manifests)
        for each in manifests
        for reference in each["metadata"].get("ownerReferences", ())
        if reference["uid"] == owner["metadata"]["uid"]
    )


@seeded
@given(clusters(), st.sampled_from([None, *HOMES]), st.sampled_from([0, 300]))
def test_snapshot_gives_the_findings_of_its_cluster(cluster, namespace, stuck_after):
    manifests, _, forbidden = cluster
    live = fake_cluster.FakeCluster(*manifests, forbidden=forbidden)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "snapshot.json")
        save(live, fake_cluster.REGISTRY, (), file)
        saved = SavedCluster(file)
    options = {"namespace": namespace, "stuck_after": timedelta(seconds=stuck_after)}
    ours, theirs = (document(fake_cluster.report(source, **options)) for source in (live, saved))
    assert (ours["findings"], ours["unread"]) == (theirs["findings"], theirs["unread"])
