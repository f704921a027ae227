"""A Kustomization's `postBuild`. Forms beyond a name and a default are left to `flux` itself."""

import json
import re
from dataclasses import dataclass, field

from kdoctor.gitops.errors import Broken, Unrenderable
from kdoctor.gitops.kinds import KUSTOMIZATION
from kdoctor.gitops.recipes import Recipe
from kdoctor.gitops.trees import write
from kdoctor.gitops.workshop import MissingProgram, Workshop
from kdoctor.model.json_fields import at, items, mapping, text

STAND_IN = "kdoctor-unknown"  # for a value that cannot be read

_NAME = re.compile(r"\$\{#?(\w+)")
_PLAIN = re.compile(r"\$\$|\$\{(\w+)(?:(:?=|:-)([^${}\\]*))?\}|(\$\{)")
_WITHOUT_A_DEFAULT = re.compile(r"\$\$|\$\{#?(\w+)\b(?!:?[-+=?])")
_TURNED_OFF = re.compile(rf"(?m)^    {re.escape(KUSTOMIZATION[0])}/substitute: disabled$")


@dataclass
class Variables:
    values: dict[str, str] = field(default_factory=dict, repr=False)
    unknown: str = ""  # why there may be others
    sealed: dict[str, str] = field(default_factory=dict)  # why each has no value
    changed: dict[str, str] = field(default_factory=dict)  # of those, the ones that change
    is_on: bool = False


def names_in(source: str) -> set[str]:
    return set(_NAME.findall(source))


def variables_of(recipe: Recipe, used: set[str] | None) -> Variables:
    """Only those that are `used` decide whether a change touches it. None stands for all."""
    found, catalog = Variables(), recipe.catalog
    for each in items(recipe.spec, "postBuild.substituteFrom"):
        ref, data, old = recipe.data(each)
        if data.is_missing and at(each, "optional"):
            continue
        if data.is_missing and not old.unknown:
            raise Broken(f"the change deletes {ref}, from which it takes variables")
        if data.is_missing:
            raise Unrenderable(f"its variables are not known, since {data.unknown} or the cluster")
        found.unknown = found.unknown or data.unknown
        found.values |= catalog.shown(ref, data.values)
        for name, sealed in data.sealed.items():
            found.values.pop(name, None)
            found.sealed[name] = f"{ref} is encrypted with SOPS"
            if used is None or name in used:
                recipe.note(name, sealed)
            if not old.unknown and (name in old.values or old.sealed.get(name, sealed) != sealed):
                found.changed[name] = found.sealed[name]
    found.values |= {k: str(v) for k, v in mapping(recipe.spec, "postBuild.substitute").items()}
    is_always = text(recipe.spec, "postBuild.substituteStrategy") == "Always"
    found.is_on = bool(found.values or found.sealed or found.unknown or is_always)
    found.values = {
        name: value.replace("\n", "")
        for name, value in found.values.items()
        if used is None or name in used
    }
    recipe.note(found.values, found.is_on)
    return found


def substituted(
    shop: Workshop, built: str, variables: Variables
) -> tuple[str, list[str], list[str]]:
    """The YAML, what is untested, and the variables that have neither a value nor a default."""
    if not variables.is_on:
        return built, [], []
    documents = re.split(r"(?m)^---\n", built)
    concerned = "".join(each for each in documents if not _TURNED_OFF.search(each))
    lacking = names_in(concerned.replace("$$", "")) - variables.values.keys()
    for name in sorted(lacking & variables.changed.keys()):
        raise Unrenderable(f"its variable {name} changes, and {variables.changed[name]}")
    needed = set(_WITHOUT_A_DEFAULT.findall(concerned)) & lacking
    unknown = (lacking & variables.sealed.keys()) | (needed if variables.unknown else set())
    values = variables.values | dict.fromkeys(unknown, STAND_IN)
    reasons = {variables.sealed.get(each, variables.unknown) for each in lacking} - {""}
    done = (e if _TURNED_OFF.search(e) else _document(shop, e, values) for e in documents)
    untested = [f"fields that hold variables, since {why}." for why in sorted(reasons)]
    return "---\n".join(done), untested, sorted(needed - unknown)


def _document(shop: Workshop, document: str, values: dict[str, str]) -> str:
    if any(each[4] for each in _PLAIN.finditer(document)):
        return _by_flux(shop, document, values)
    return _PLAIN.sub(lambda e: (values.get(e[1]) or e[3] or "") if e[1] else "$", document)


def _by_flux(shop: Workshop, document: str, values: dict[str, str]) -> str:
    """`flux envsubst` would need them in its environment, where LD_PRELOAD is one too."""
    try:
        flux = shop.program("flux")
    except MissingProgram as error:
        raise Unrenderable(f"it has a ${{...}} that only Flux can work out. {error}") from None
    spec = {"postBuild": {"substitute": {"_": "", **values}}}
    group, kind = KUSTOMIZATION
    metadata = {"name": "it", "namespace": "it"}
    own = {"apiVersion": f"{group}/v1", "kind": kind, "metadata": metadata, "spec": spec}
    with shop.folder() as folder:
        write([("in/it.yaml", document.encode()), ("it.yaml", json.dumps(own).encode())], folder)
        places = f"--path={folder}/in", f"--kustomization-file={folder}/it.yaml"
        output = flux.run("build", "kustomization", "it", "--namespace=it", "--dry-run", *places)
    if output.code:
        raise Broken(
            "Flux cannot substitute its variables: a ${...} is not valid, or breaks the YAML"
        )
    return re.sub(r"(?m)^---\n", "", output.out)
