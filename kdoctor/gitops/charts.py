"""Gets charts through the user's own Helm and its logins, and renders them."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import platformdirs
from msgspec import structs

from kdoctor.files.chart_archive import ChartFiles, read_chart_files
from kdoctor.files.charts import described
from kdoctor.files.durable import write_durably
from kdoctor.files.manifests import read_rendered
from kdoctor.files.quick_yaml import load
from kdoctor.gitops.errors import Broken, Unrenderable
from kdoctor.gitops.kustomize import GENERATED, read_map
from kdoctor.gitops.recipes import Recipe, Rendering
from kdoctor.gitops.trees import Files, Tree, joined, relative, stage, within, write
from kdoctor.gitops.workshop import Workshop
from kdoctor.model.chart import keys_of
from kdoctor.model.errors import KdoctorError
from kdoctor.model.given_values import from_a_program
from kdoctor.model.json_fields import items, text
from kdoctor.model.manifest import PrintedRelease
from kdoctor.model.refs import Location
from kdoctor.model.words import quoted
from kdoctor.tools.command_lines import without_login
from kdoctor.tools.helm.program import Helm, error_in
from kdoctor.tools.running import Output

_EXACT = re.compile(r"v?\d+\.\d+\.\d+(?:[-+_][\w.+-]+)?")
_NO_SUCH_VERSION = re.compile(
    r"not found in \S+ repository|:[\w.+-]+: not found$|could not locate a version matching"
)
_OUTSIDE = re.compile(
    r'"\$(?:ref|dynamicRef|recursiveRef)"\s*:\s*"(?!#)|"\$schema"\s*:\s*"(?!http)'
)
# Another installation may bring it in time, or the cluster may have it though Git does not.
_NEEDS_AN_API = re.compile(r"(?s)^execution error.*(\bCRDs?\b|\.\w+/v\d)")
_MOST_DEPTH = 8


@dataclass(frozen=True)
class Published:
    url: str  # of the repository; with oci:// and no name, of the chart
    name: str
    version: str
    is_insecure: bool = False

    def __str__(self) -> str:
        place = "/".join(filter(None, (without_login(self.url).rstrip("/"), self.name)))
        return f"{place} {self.version}".strip()


@dataclass
class Unpacked:
    """A chart in Git, with the dependencies that it does not bring along."""

    files: Files = field(default_factory=dict)  # by their paths in the chart
    dependencies: dict[str, Published] = field(default_factory=dict)  # by where each goes


@dataclass(frozen=True, kw_only=True)
class Release:
    name: str
    namespace: str
    values: Sequence[bytes] = ()  # files, of which the last wins
    defaults: bytes | None = None  # in place of the chart's values.yaml
    build: str = ""  # in place of what follows the + in the chart's version
    flags: Sequence[str] = ()
    set_files: Sequence[tuple[str, bytes]] = ()
    is_upgrade: bool = False
    looks_up: bool = False  # its controller lets `lookup` see the cluster
    kube_version: str = ""
    apis: Sequence[str] = ()


def in_tree(recipe: Recipe, tree: Tree, folder: str) -> Unpacked:
    chart = _unpacked(tree, folder)
    recipe.reads(chart.files)
    recipe.fetches += map(repr, chart.dependencies.values())
    return chart


def _unpacked(tree: Tree, folder: str, depth: int = 0) -> Unpacked:
    if path := tree.files.get(folder):  # an archive
        return Unpacked({"": path})
    files = {relative(path, folder): each for path, each in tree.under(folder).items()}
    if "Chart.yaml" not in files:
        if blocked := tree.in_the_way(folder):
            return Unpacked(blocked)
        raise Broken(f"the repository has no chart in {folder}")
    if depth > _MOST_DEPTH:
        raise Broken(f"the dependencies of the chart in {folder} form a cycle")
    chart = Unpacked(dict(files))

    def listed(*names: str) -> list[object]:
        maps = (read_map(files[each], joined(folder, each)) for each in names if each in files)
        return [each for found in maps for each in items(found, "dependencies")]

    locked = {
        text(e, "name"): text(e, "version") for e in listed("Chart.lock", "requirements.lock")
    }
    for index, each in enumerate(listed("Chart.yaml", "requirements.yaml")):
        name, url, version = (text(each, key) for key in ("name", "repository", "version"))
        brought = re.compile(rf"charts/{re.escape(name)}(/Chart\.yaml|-v?\d.*\.tgz)")
        if not url or any(map(brought.fullmatch, files)):
            continue
        place = f"charts/dependency-{index}"
        if url.startswith("file:///"):
            raise Unrenderable(f"the chart in {folder} depends on a path outside the repository")
        if url.startswith("file://"):
            inner = _unpacked(tree, within(folder, url.removeprefix("file://")), depth + 1)
            chart.files |= {f"{place}/{path}": file for path, file in inner.files.items()}
            chart.dependencies |= {f"{place}/{p}": e for p, e in inner.dependencies.items()}
        else:
            version = version if _EXACT.fullmatch(version) else locked.get(name, version)
            chart.dependencies[f"{place}.tgz"] = Published(url, name, version)
    return chart


def on_disk(shop: Workshop, chart: Published | Unpacked, folder: Path) -> Path:
    if isinstance(chart, Published):
        return shop.once(chart, lambda: _cached(shop, chart))
    if "" in chart.files:
        stage({"chart.tgz": chart.files[""]}, folder)
        return folder / "chart.tgz"
    stage(chart.files, folder / "chart")
    archives = ((path, on_disk(shop, each, folder)) for path, each in chart.dependencies.items())
    write(((path, each.read_bytes()) for path, each in archives), folder / "chart")
    return folder / "chart"


def _cached(shop: Workshop, chart: Published) -> Path:
    """A range of versions is looked up each time."""
    name = hashlib.sha256(json.dumps([chart.url, chart.name, chart.version]).encode()).hexdigest()
    kept = Path(platformdirs.user_cache_dir("kdoctor"), "charts", f"{name}.tgz")
    if kept.is_file():
        return kept
    archive = _pulled(shop, chart)
    if _EXACT.fullmatch(chart.version) or "@sha256:" in chart.url:
        with suppress(OSError):
            kept.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_durably(kept, archive.read_bytes(), sync_name=False)
    return archive


def _pulled(shop: Workshop, chart: Published) -> Path:
    is_named = re.fullmatch(r"(\w[\w.-]*/?)*", chart.name)
    if not (re.match(r"(https?|oci)://", chart.url) and is_named):
        raise Unrenderable(f"the chart {chart} is in no https or OCI repository")
    helm, folder = shop.helm(), shop.lasting_folder()
    version = [f"--version={chart.version}"] if chart.version else []

    def pull(name: str, *flags: str) -> Output:
        return helm.run("pull", f"--destination={folder}", *version, *flags, "--", name)

    if chart.url.startswith("oci://"):
        whole = f"{chart.url.rstrip('/')}/{chart.name}".rstrip("/")
        output = pull(whole, *(["--plain-http"] if chart.is_insecure else []))
    else:
        output = pull(chart.name, f"--repo={chart.url}")
        if output.code and (alias := _alias_of(helm, chart.url)):  # which has the user's login
            again = pull(f"{alias}/{chart.name}")
            output = output if again.code else again
    if output.code or not (archive := next(folder.glob("*.tgz"), None)):
        says = from_a_program(error_in(output), ())
        error = Broken if _NO_SUCH_VERSION.search(says) else Unrenderable
        raise error(f"the chart {chart} cannot be fetched. Helm says {quoted(says)}")
    return archive


def _alias_of(helm: Helm, url: str) -> str:
    listed = re.findall(r"(?m)^(\S+)\s+(\S+)", helm.program.run("repo", "list").out)
    return next((name for name, each in listed if each.rstrip("/") == url.rstrip("/")), "")


def render(shop: Workshop, chart: Published | Unpacked, release: Release) -> Rendering:
    """Helm never sees the cluster, or else a chart could look up any Secret."""
    with shop.folder() as folder:
        path = on_disk(shop, chart, folder)
        files, untested = read_chart_files(path), []
        if _refers_outside(files):
            release = replace(release, flags=(*release.flags, "--skip-schema-validation"))
            untested.append("values against a chart's schema that refers to other files.")
        output = _template(shop, path, release, folder)
        looks_up = release.looks_up and files.uses_lookup
        if output.code and looks_up and release.is_upgrade:
            # Many charts refuse an upgrade in which `lookup` finds no password.
            output = _template(shop, path, replace(release, is_upgrade=False), folder)
        if looks_up:
            untested.append("what a chart's `lookup` finds, since it could read any Secret.")
    if output.code:
        says = from_a_program(error_in(output).replace(f"{folder}/", ""), ())
        if says.startswith("chart requires kubeVersion") and shop.is_version_assumed:
            raise Unrenderable(f"it needs --target-version, since Helm says {quoted(says)}")
        is_a_guess = looks_up and not says.startswith(("values don't", "chart requires", "parse"))
        is_a_guess = is_a_guess or bool(_NEEDS_AN_API.search(says))
        raise (Unrenderable if is_a_guess else Broken)(f"Helm says {quoted(says)}")
    try:
        manifests = read_rendered(output.out, "the rendering")
    except KdoctorError as error:
        raise Broken(f"the chart renders something that is no object ({error})") from None
    printed = PrintedRelease(release.name, release.namespace)

    def located(template: str) -> Location:
        own = chart.files if isinstance(chart, Unpacked) else {}
        file = own.get(template.partition("/")[2])
        return Location(file.origin if file and file.origin else GENERATED.file, 1, template)

    placed = (
        structs.replace(e, printed=printed, location=located(e.location.template or files.name))
        for e in manifests
    )
    given = (each.decode(errors="replace") for each in release.values)
    keys = {key for each in given for values in load(each, "values") for key in keys_of(values)}
    facts = described(files, sorted(keys) if shop.has_a_base else ())
    return Rendering(tuple(placed), facts.version, (facts,), frozenset(keys), tuple(untested))


def _template(shop: Workshop, path: Path, release: Release, folder: Path) -> Output:
    helm = replace(shop.helm(), scratch=folder)
    files = [("--values=", each) for each in release.values]
    files += [(f"--set-file={key}=", each) for key, each in release.set_files]
    write(((f"values-{n}", content) for n, (_, content) in enumerate(files)), folder)
    return helm.template(
        release.name,
        path,
        f"--namespace={release.namespace}",
        *(f"{flag}{folder}/values-{n}" for n, (flag, _) in enumerate(files)),
        *release.flags,
        revision=2 if release.is_upgrade else 1,
        instead={"values.yaml": release.defaults, "Chart.yaml": _head(path, release.build)},
        kube_version=release.kube_version or shop.kube_version,
        apis=release.apis or shop.once("apis", lambda: shop.apis(helm.assumed_apis)),
    )


def _head(path: Path, build: str) -> bytes | None:
    """The Chart.yaml with that build in its version, which then is no valid label or image tag."""
    if not build:
        return None
    version = re.compile(r"""(?m)^(version: *["']?[\w.-]+)(\+[\w.-]+)?""")
    return version.sub(rf"\1+{build}", read_chart_files(path).text("Chart.yaml")).encode()


def _refers_outside(chart: ChartFiles) -> bool:
    """Helm would follow such a reference to any file or URL."""
    try:
        schema = json.dumps(json.loads(chart.text("values.schema.json") or "{}"))
    except (ValueError, RecursionError):
        return True
    return bool(_OUTSIDE.search(schema)) or any(map(_refers_outside, chart.subcharts))
