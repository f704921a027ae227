"""What kdoctor says of a scene, and how that differs from what happened."""

from dataclasses import dataclass
from pathlib import Path

from tests.conformance.scene import HOME, INNER
from tests.conformance.stage import title

_LOSSES = ("-destroys-data", "-drops-fields")
_STRANDS = "-strands-object"
_OTHER_HARMS = (_STRANDS, "-version-unserved", "-rejects-objects")
_NOT_COMPARED = ("Pod ", "ControllerRevision ", "Secret ")


@dataclass(frozen=True)
class Question:
    arguments: list
    files: dict  # by name, their text


@dataclass(frozen=True)
class Prediction:
    code: int
    deleted: set
    recreated: set
    losses: dict  # the severity, by the object that the finding names
    stranded: set
    refusals: list  # the names of the manifests
    hangs: bool
    said: list


def predict(kdoctor, question, scene):
    for name, text in question.files.items():
        Path(name).write_text(text)
    result = kdoctor.json("check", *question.arguments)
    findings = result.report["findings"]

    def own(text):
        return text.replace(scene.id, HOME)

    def listed(key):
        names = (own(name) for each in findings for name in each["details"].get(key, ()))
        return {each for each in names if not each.startswith(_NOT_COMPARED)}

    def name(finding):
        return own(title({"kind": finding["object"]["kind"], "metadata": finding["object"]}))

    alarms = sorted(result.alarms, key=lambda each: each["severity"] == "error")
    errors = result.findings(severity="error")
    return Prediction(
        code=result.code,
        deleted=listed("deletes"),
        recreated=listed("recreates"),
        losses={name(e): e["severity"] for e in alarms if e["code"].endswith(_LOSSES)},
        stranded={name(each) for each in alarms if each["code"].endswith(_STRANDS)},
        refusals=[
            own(e["object"]["name"])
            for e in errors
            if not e["code"].endswith((*_LOSSES, *_OTHER_HARMS))
        ],
        hangs=bool(listed("waitsFor")),
        said=[
            *(own(f"{each['severity']} {each['code']}: {each['message']}") for each in findings),
            *(own(f"unread: {each}") for each in result.report["unread"]),
        ],
    )


def missed_losses(prediction, outcome):
    """A loss needs an error that stops a pipeline, or a warning if someone had to ask for it."""
    enough = ("error", "warning") if outcome.prompted else ("error",)
    told = {name for name, severity in prediction.losses.items() if severity in enough}
    return [each for each in outcome.lost if told.isdisjoint([each, *_containers(each)])]


def is_false_alarm(prediction, outcome):
    if outcome.refused:
        return False  # the tool stops there, and the rest would have followed
    is_harmful = outcome.lost or outcome.stuck
    is_alarmed = prediction.code or (outcome.prompted and prediction.losses)
    hurt = {name for each in (*outcome.lost, *outcome.stuck) for name in (each, *_containers(each))}
    errors = {name for name, severity in prediction.losses.items() if severity == "error"}
    is_mistaken = prediction.refusals or (errors | prediction.stranded) - hurt
    return bool(is_mistaken or (is_alarmed and not is_harmful))


def disagreements(scene, prediction, outcome):
    """All of them, down to a ConfigMap that kdoctor did not list."""
    found = [f"missed the loss of {each}" for each in missed_losses(prediction, outcome)]
    gone, listed = {*outcome.deleted, *outcome.recreated}, prediction.deleted | prediction.recreated
    unlisted = gone - listed - _usual_hooks(scene)
    found += [f"did not list {each}" for each in sorted(unlisted)]
    found += [f"missed that {e} is stuck" for e in sorted({*outcome.stuck} - prediction.stranded)]
    if outcome.refused:
        # Some refusals name no object, such as Argo CD's when it cannot compare.
        is_told = {*prediction.refusals} & {*(outcome.blamed or prediction.refusals)}
        # Argo CD may not wait long enough for what it has deleted by force.
        is_told = is_told or (prediction.recreated and "deadline exceeded" in outcome.refused)
        return found if is_told else [*found, f"missed the refusal: {outcome.refused}"]
    if scene.assumed:
        return found
    if is_false_alarm(prediction, outcome):
        found.append("gave a false alarm")
    found += [f"listed {each}, which stayed" for each in sorted(listed - gone)]
    # A tool may apply a namespace that is still terminating, which then goes all the same.
    gone_for_good = prediction.recreated & {*outcome.deleted} - {f"Namespace {INNER}"}
    found += [f"said that {each} comes back" for each in sorted(gone_for_good)]
    if prediction.hangs != outcome.hung:
        found.append("missed that the tool hangs" if outcome.hung else "said that the tool hangs")
    is_only_on_request = outcome.prompted and outcome.deleted and not outcome.recreated
    if is_only_on_request and "error" in prediction.losses.values():
        found.append("gave an error for what is deleted only on request")
    return found


def _usual_hooks(scene):
    """Charts make these anew all the time, and kdoctor does not mention that."""
    return {
        f"ConfigMap {HOME}/{each['metadata']['name']}"
        for each in scene.before or ()
        if each["kind"] == "ConfigMap" and "/hook" in str(each["metadata"])
    }


def _containers(name):
    if name.startswith("Widget "):
        yield f"CRD widgets.{HOME}.acme.io"
    if f" {INNER}/" in name:
        yield f"Namespace {INNER}"
