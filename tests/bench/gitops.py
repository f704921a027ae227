"""Time `preflight gitops` on a repository of 100 Kustomizations and 100 releases."""

import os
import subprocess
from pathlib import Path

import yaml

from tests.bench import flux_repository as repository
from tests.bench.flux_repository import NEW, OLD, chart_of, namespace_of
from tests.bench.measuring import KDOCTOR, await_calm, in_parallel, measure, median, say
from tests.bench.tables import at_most, print_costs, print_ratios
from tests.lab import charts, objects, scenes
from tests.lab.registry import serving_charts

_KINDS = {
    "GitRepository": (repository.SOURCES, "gitrepositories"),
    "OCIRepository": (repository.SOURCES, "ocirepositories"),
    "Kustomization": (repository.KUSTOMIZE, "kustomizations"),
    "HelmRelease": (repository.HELM, "helmreleases"),
}


def committed(folder, files):
    charts.with_files(folder, files)
    for words in (
        ("init", "-q", "-b", "main"),
        ("remote", "add", "origin", repository.URL),
        ("add", "."),
        ("-c", "user.name=bench", "-c", "user.email=bench@invalid", "commit", "-qm", "Deploy"),
    ):
        subprocess.run(["git", "-C", folder, *words], check=True)
    return folder


def install_flux(api):
    """Its kinds, and the source of the repository. No controller runs."""
    for kind, (api_version, plural) in _KINDS.items():
        group, _, version = api_version.partition("/")
        crd = objects.crd(kind, group, [version], names={"kind": kind, "plural": plural})
        crd["metadata"]["name"] = f"{plural}.{group}"
        api.create(crd)
    scenes.ensure_namespace(api, "flux-system")
    spec = {"url": repository.URL, "ref": {"branch": "main"}}
    path = "flux-system/flux-system"
    api.create(objects.manifest(repository.SOURCES, "GitRepository", path, spec=spec))


def reconcile(api, parent, members):
    """Apply the members of a Kustomization, and list them in its inventory."""
    domain = "kustomize.toolkit.fluxcd.io"
    labels = {f"{domain}/{key}": parent["metadata"][key] for key in ("name", "namespace")}
    entries = []
    for each in members:
        meta = each["metadata"]
        meta["labels"] = labels
        path = f"{api.path(each)}?fieldManager=kustomize-controller"
        api.request("PATCH", path, each, "application/apply-patch+yaml")
        group, _, version = each["apiVersion"].rpartition("/")
        key = meta.get("namespace", ""), meta["name"], group, each["kind"]
        entries.append({"id": "_".join(key), "v": version})
    api.patch(parent, {"status": {"inventory": {"entries": entries}}})


def deploy(cluster, files, archives, size):
    """What Flux would leave in the cluster."""
    api, root = cluster.api, repository.root()
    install_flux(api)
    patches = yaml.safe_load(root["spec"]["patches"][0]["patch"])["spec"]

    def written(number, file, **spec):
        [found] = files[f"apps/{namespace_of(number)}/app-{number}/{file}.yaml"]
        text = charts.as_yaml(found | {"spec": found["spec"] | spec})
        found = yaml.safe_load(text.replace("${APP}", f"app-{number}"))
        found["metadata"]["namespace"] = namespace_of(number)
        return found

    def deploy_app(number):
        name, home = f"app-{number}", namespace_of(number)
        release = written(number, "app/release", upgrade={"crds": "CreateReplace"})
        claim = objects.claim(f"{home}/{name}")
        reconcile(api, children[number], [claim, written(number, "app/source"), release])
        values = charts.as_yaml(release["spec"]["values"])
        archive = archives[chart_of(number), OLD]
        cluster.run("helm", "install", name, archive, "-n", home, "-f", "-", stdin=values)

    children = [written(number, "ks", **patches) for number in range(size)]
    homes = [objects.namespace(namespace_of(number)) for number in range(0, size, 10)]
    reconcile(api, api.create(root), [*homes, *children])
    in_parallel(deploy_app, range(size), threads=4)


def run(cluster, cleanup, options):
    cleanup.callback(os.chdir, Path.cwd())
    os.chdir(cluster.folder)  # where the charts are written
    size = options.releases
    say(f"Deploying {size} releases...")
    numbers = {chart_of(number): number for number in range(size)}
    archives = {
        (name, OLD): repository.package(number, OLD, cluster.folder)
        for name, number in numbers.items()
    }
    archives[chart_of(0), NEW] = repository.package(0, NEW, cluster.folder)
    registry = cleanup.enter_context(serving_charts(archives))
    files = repository.files(size, registry)
    whole = committed(cluster.folder / "whole", files)
    quarter = committed(cluster.folder / "quarter", repository.files(size // 4, registry))
    deploy(cluster, files, archives, size)
    source = whole / repository.source_file(0)
    source.write_text(source.read_text().replace(f"tag: {OLD}", f"tag: {NEW}"))
    if options.load_only:
        return

    def cost(*words, runs=1):
        """Exit code 0 means that nothing was left unread."""
        command = KDOCTOR, "preflight", *words
        return median([measure(cluster, *command) for _ in range(runs)])

    await_calm(cluster)
    say("Measuring...")
    cold = cost("--offline", "gitops", whole)  # which fills the cache
    one_line = {
        "with a cluster": cost("gitops", whole, "--base=HEAD", runs=options.runs),
        "`--offline`": cost("--offline", "gitops", whole, "--base=HEAD", runs=options.runs),
    }
    small, large = cost("--offline", "gitops", quarter), cost("--offline", "gitops", whole)
    rows = [(f"One line changed, {how}", size, each) for how, each in one_line.items()]
    rows += [
        ("The whole repository, `--offline`", size // 4, small),
        ("The whole repository, `--offline`", size, large),
        ("The same, with no chart cached", size, cold),
        ("The whole repository, with a cluster", size, cost("gitops", whole)),
    ]
    print_costs("`kdoctor preflight gitops`", "releases", rows)
    growth = large.cpu_seconds / small.cpu_seconds
    print_ratios(
        [
            at_most("Seconds for one line", 10, max(e.seconds for e in one_line.values())),
            at_most("MB for one line", 300, max(e.megabytes for e in one_line.values())),
            at_most("Times the CPU time, for four times the releases", 4.4, growth),
        ]
    )
