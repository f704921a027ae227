"""How to render what a deployer deploys, and whether a file can be that rendering."""

import re
import shlex

from kdoctor.checks.manifests.deployers.kinds import all_at, fields_set, is_written, text_at
from kdoctor.checks.manifests.deployers.redeployed import Deployer
from kdoctor.checks.manifests.input.bundles import Bundle, chart_name
from kdoctor.model.operations import Json
from kdoctor.model.words import some

_EXACT_VERSION = re.compile(r"v?(\d+\.\d+\.\d+(?:-[\w.-]+)?)")


def renders(bundle: Bundle, deployer: Deployer) -> bool:
    return is_written(bundle.deployer or "", *deployer.address)


def how_to_render(deployer: Deployer) -> str:
    kind, body = deployer.kind, _body(deployer)
    file = shlex.quote(f"./{deployer.address.name}.rendered.yaml")
    flag = f"--rendered {shlex.quote(deployer.address.written)}={file}"
    command, also = _command(deployer), ""
    if patches := fields_set(body, kind.patched_by):
        command += " --post-renderer PATCHER" if kind.deploys_a_chart(body) else " | PATCHER"
        also = f". PATCHER must apply its {some(patches)}, as Kustomize can"
    elif kind.patched_by and not body:
        also = f". If it has {' or '.join(kind.patched_by)}, apply those with --post-renderer"
    if sum(not text_at(each, "ref") for each in all_at(body, "spec.sources")) > 1:
        also += ". Put the output of all its sources into that file"
    return f"Run `{command} > {file}`, and check again with `{flag}`{also}"


def _command(deployer: Deployer) -> str:
    """It has names, and leaves the rest to be filled in: a version or a URL is a value too."""
    kind, address, body = deployer.kind, deployer.address, _body(deployer)
    target = kind.target_of(body)
    usual = f"{target}-{address.name}" if target and kind.prefixes_release else address.name
    release = next((text_at(body, each) for each in fields_set(body, kind.release)), "") or usual
    words = {
        "name": address.name,
        "namespace": address.namespace,
        "target": (target or address.namespace) if body else "NAMESPACE",
        "release": release if body else "RELEASE",
    }
    command = kind.render if kind.deploys_a_chart(body) else kind.render_path or kind.render
    return shlex.join(each.format(**words) for each in command.split())


def is_another_version(deployer: Deployer, bundle: Bundle) -> bool:
    own = (m for m in bundle.manifests if "/charts/" not in (m.location.template or ""))
    labels = set(filter(None, (each.marks("labels").get("helm.sh/chart") for each in own)))
    sources = [
        (source, text_at(source, field))
        for path in deployer.kind.version
        for parent, _, field in [f"spec.{path}".rpartition(".")]
        for source in all_at(_body(deployer), parent)
    ]
    for source, version in sources:
        name = text_at(source, "chart").rpartition("/")[2]
        its = (each for each in labels if len(sources) == 1 or chart_name(each) == name)
        versions = {found[1] for each in its if (found := _EXACT_VERSION.search(each))}
        wanted = _EXACT_VERSION.fullmatch(version)
        # With a path into Git, the version is a tag of the repository.
        if wanted and versions and wanted[1] not in versions and not text_at(source, "path"):
            return True
    return False


def is_its_definition(deployer: Deployer, bundle: Bundle) -> bool:
    """A folder in Git may well hold the object that deploys it, but then beside others."""
    address = deployer.address
    plain = {
        (each.kind, each.namespace or address.namespace, each.name)
        for each in bundle.manifests
        if not each.location.template and each.kind != "Namespace"
    }
    others = plain - {address, *(use.of for use in deployer.uses)}
    is_all = not (others or bundle.is_chart)
    return address in plain and (is_all or deployer.kind.deploys_a_chart(_body(deployer)))


def _body(deployer: Deployer) -> Json:
    return deployer.item.manifest.body if deployer.item else {}
