"""Find the object that a TYPE/NAME argument means."""

from kdoctor.engine.examination import Examination
from kdoctor.engine.gather import fetch
from kdoctor.model.errors import KdoctorError, did_you_mean
from kdoctor.model.queries import Objects
from kdoctor.model.refs import ObjectRef, Resource
from kdoctor.model.shapes import KubeObject
from kdoctor.model.snapshot import Snapshot
from kdoctor.model.source import Source
from kdoctor.model.words import some
from kdoctor.resources.crds import CRDS
from kdoctor.resources.namespaces import NAMESPACES, is_missing
from kdoctor.resources.sweep import content_of


def locate(source: Source, snapshot: Snapshot, argument: str, namespace: str | None) -> ObjectRef:
    """With no namespace, any will do if there is just one. No uid: the type cannot be read."""
    word, _, name = argument.partition("/")
    if not word or not name:
        raise KdoctorError(
            f"{argument!r} is not TYPE/NAME, such as ns/shop or crd/widgets.example.com."
        )
    snapshot = fetch(source, snapshot, [CRDS])
    resource = _type_named(snapshot, word)
    namespace = namespace if resource.namespaced else None

    def namesakes(within: str | None) -> list[ObjectRef] | None:
        query = Objects(resource.name, KubeObject, within, name, fresh=True)
        answered = fetch(source, snapshot, [query])
        refs = (each.ref(resource.group, resource.kind) for each in answered.objects(query))
        return [ref for ref in refs if ref.name == name] if answered.has(query) else None

    found = namesakes(namespace)
    if found is None:
        return ObjectRef(resource.group, resource.kind, namespace, name)
    if len(found) == 1:
        return found[0]
    if found:
        raise KdoctorError(f"{argument} is in several namespaces ({some(found)}); choose with -n.")
    elsewhere = namesakes(None) if namespace else None
    hint = f"; there is {some(elsewhere)}" if elsewhere else ""
    missing = ObjectRef(resource.group, resource.kind, namespace, name)
    raise KdoctorError(f"{missing} does not exist{hint}.")


def _type_named(snapshot: Snapshot, word: str) -> Resource:
    discovery = snapshot.discovery
    if resource := discovery.spelled(word):
        return resource
    hint = did_you_mean(word, (resource.name for resource in discovery.resources))
    failing = f"; discovery fails for {some(discovery.failed)}" if discovery.failed else ""
    raise KdoctorError(f"The server has no type {word!r}{hint}{failing}.")


def require_namespace(exam: Examination) -> None:
    """A mistyped `-n` must not pass for a clean namespace. One with orphans is worth a look."""
    snapshot, namespace = exam.snapshot, exam.snapshot.options.namespace
    if not (namespace and snapshot.asked(NAMESPACES) and is_missing(snapshot, namespace)):
        return
    if not (snapshot.swept and content_of(snapshot, namespace)):
        hint = did_you_mean(namespace, (each.name for each in snapshot.objects(NAMESPACES)))
        raise KdoctorError(f"The namespace {namespace} does not exist{hint}.")
