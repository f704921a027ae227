"""A plugin that uses every released name, and the attributes that a plugin may read.

The upgrade step for plugins has been applied: `run` asks for what `follow_up` did, and a
finding's `check`, `id`, `caused_by` and `prerequisites` are not read. The rest is as released.
"""

from operator import attrgetter

from kdoctor import (
    SWEEP,
    Blocker,
    Check,
    Code,
    DeleteObject,
    Finding,
    Fix,
    KubeObject,
    ObjectRef,
    Objects,
    RemoveFinalizer,
    RemoveWebhook,
    Requeue,
    Unread,
)

REF = "group kind namespace name uid key argument is_namespace is_crd"
METADATA = """name namespace uid resource_version creation_timestamp deletion_timestamp labels
    deletion_grace_period_seconds finalizers owner_references managed_fields annotations"""
OWNER = "api_version kind name uid block_owner_deletion"
WRITER = "manager api_version time subresource"
CHECK_FIELDS = "name summary codes run inputs upstream examined narrows_itself"
FINDING = """code severity object message evidence location details fix part blocked_by symptom
    reaches_namespace nudge settles_by"""
FIX = "safety summary operation command reversible notes needs not_yet live"


def touch(value, names):
    attrgetter(*names.split())(value)
    return value


def stuck_bolt(snapshot):
    key = ("bolts.io", "Bolt", "shop", "stuck")
    return next(entry for entry in snapshot.entries if entry.ref.key == key)


def home_of(entry):
    query = Objects("namespaces", KubeObject, name=entry.metadata.namespace)
    return touch(query, "resource shape namespace name labels fresh")


def run(snapshot):
    entry = stuck_bolt(snapshot)
    resource, metadata = entry
    ref, home = touch(entry.ref, REF), home_of(entry)
    snapshot.need(home)
    touch(CHECK, CHECK_FIELDS)
    touch(CHECK.codes["tour-seen"], "meaning cure")
    touch(snapshot, "now cluster.server cluster.version")
    touch(touch(metadata, METADATA).managed_fields[0], WRITER)
    touch(next(o for each in snapshot.entries for o in each.metadata.owner_references), OWNER)
    seen = Finding(
        code="tour-seen",
        severity="info",
        object=ref,
        part="first",
        message=f"{ref} was seen.",
        blocked_by=(touch(Blocker(ref, "bolts.io/cleanup"), "object part"),),
        details={
            "context": snapshot.cluster.context,
            "defaultNamespace": snapshot.default_namespace,
            "namespace": snapshot.options.namespace,
            "overdue": snapshot.age(metadata.deletion_timestamp) >= snapshot.options.stuck_after,
            "resource": attrgetter("name", "group", "plural", "kind", "namespaced")(resource),
            "served": snapshot.discovery.serves("bolts.io/v1", "Bolt"),
            "finalizers": metadata.finalizers,
            "home": snapshot.has(home) and [each.name for each in snapshot.objects(home)],
        },
    )
    yield touch(seen, FINDING)
    hooks = ObjectRef("admissionregistration.k8s.io", "ValidatingWebhookConfiguration", None, "a")
    operations = [
        touch(DeleteObject(ref, "1", True), "target resource_version immediately"),
        touch(RemoveFinalizer(ref, "bolts.io/cleanup"), "target finalizer section only_while_live"),
        touch(RemoveWebhook(hooks, "a.bolts.io", "ops/gone"), "target webhook service"),
        touch(Requeue(ref), "target"),
    ]
    for operation in operations:
        yield Finding(
            code="tour-fix",
            severity="info",
            object=operation.target,
            part=type(operation).__name__,
            message="It has a fix.",
            fix=touch(Fix(safety="risky", summary="Do it", operation=operation), FIX),
        )
    yield touch(Unread("tours.example.com", "closed", "come back later"), "resource reason message")


CHECK = Check(
    name="tour",
    summary="Uses the whole plugin API.",
    codes={
        "tour-seen": Code("It was seen.", "None."),
        "tour-fix": Code("It has a fix.", "Fix it."),
    },
    inputs=(SWEEP,),
    run=run,
    upstream=("finalizers",),
    examined=lambda snapshot: f"{len(snapshot.entries)} objects",
)
