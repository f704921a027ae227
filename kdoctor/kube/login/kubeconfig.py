"""Find the configuration: merged kubeconfig files, or the pod's service account."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec
import yaml
from kubernetes.client import Configuration
from kubernetes.config import ConfigException
from kubernetes.config.incluster_config import SERVICE_TOKEN_FILENAME, InClusterConfigLoader
from kubernetes.config.kube_config import ConfigNode, KubeConfigMerger

from kdoctor.kube.login.schema import Kubeconfig
from kdoctor.model.errors import KdoctorError
from kdoctor.model.shapes import without_nulls

SERVICE_ACCOUNT = Path(SERVICE_TOKEN_FILENAME).parent


def find_config(
    named_file: Path | None, context: str | None, has_a_server: bool = False
) -> ConfigNode:
    """The configuration, with the context to use as its current one."""
    # Not Path.home, which raises in a pod whose user has no home.
    listed = os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")  # noqa: PTH111
    paths = [named_file] if named_file else list(map(Path, filter(None, listed.split(os.pathsep))))
    merger = _Merger()
    for path in paths:
        merger.add(_read(path, required=bool(named_file)), path)
    if has_a_server and not (context or merger.config["current-context"]):
        merger.add(_only_entry("from-flags", {}, {}, ""), Path.cwd() / "flags")
    if not (named_file or any(merger.config.value.values())):
        if context or not os.environ.get("KUBERNETES_SERVICE_HOST"):
            looked_at = ", ".join(map(str, paths))
            raise KdoctorError(
                f"no kubeconfig found at {looked_at}; pass --kubeconfig or set KUBECONFIG"
            )
        merger.add(_service_account(), SERVICE_ACCOUNT)
    merger.config.value["current-context"] = context or merger.config["current-context"]
    return merger.config


def cannot_read(what: str, path: Path, error: Exception) -> KdoctorError:
    problem = getattr(error, "strerror", None) or "its name is not valid"
    problem = "it does not exist" if isinstance(error, FileNotFoundError) else problem.lower()
    shown = str(path)
    if not shown.isprintable() or "LS0tLS1" in shown or "/eyJ" in shown:  # PEM in base64, a JWT
        shown = "(its path looks like a pasted secret)"
    return KdoctorError(f"cannot read {what} {shown}: {problem}")


class _Merger(KubeConfigMerger):
    """Is given parsed files, since the package's parser refuses some that kubectl reads."""

    def __init__(self) -> None:
        super().__init__("")
        self.config_merged = ConfigNode("kubeconfig", msgspec.to_builtins(Kubeconfig()))

    def add(self, document: Any, path: Path) -> None:
        try:
            config = msgspec.to_builtins(msgspec.convert(document or {}, Kubeconfig))
        except (msgspec.ValidationError, TypeError) as error:
            raise KdoctorError(f"{path} is not a valid kubeconfig: {error}") from None
        for kind in ("cluster", "user", "context"):
            entries = config[f"{kind}s"]
            for name, count in Counter(each["name"] for each in entries).items():
                if count > 1:
                    problem = f"defines the {kind} {name!r} more than once"
                    raise KdoctorError(f"the kubeconfig {path} {problem}")
            self._merge(f"{kind}s", entries, str(path))
        if not self.config["current-context"]:  # The package would take the last file's.
            self.config.value["current-context"] = config["current-context"]


class KubeconfigYaml(yaml.CSafeLoader):
    """Leaves dates as text, which is what they are to kubectl."""

    yaml_constructors = yaml.CSafeLoader.yaml_constructors | {
        "tag:yaml.org,2002:timestamp": yaml.CSafeLoader.construct_scalar
    }


def _read(path: Path, required: bool) -> Any:
    try:
        return without_nulls(next(yaml.load_all(path.read_bytes(), KubeconfigYaml), None))
    except OSError as error:
        # A file that is out of reach is not missing, and must not hand over to the next.
        if required or not isinstance(error, FileNotFoundError):
            raise cannot_read("the kubeconfig", path, error) from None
        return None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own message quotes the file, secrets and all.
        mark = getattr(error, "problem_mark", None)
        where = f" (line {mark.line + 1})" if mark else ""
        raise KdoctorError(f"the kubeconfig {path} is not valid YAML{where}") from None


def _service_account() -> dict[str, Any]:
    """As a kubeconfig, so that its token is read again like any other `tokenFile`."""
    token, authority = str(SERVICE_ACCOUNT / "token"), str(SERVICE_ACCOUNT / "ca.crt")
    namespace = SERVICE_ACCOUNT / "namespace"
    environment = {"KUBERNETES_SERVICE_PORT": "443", **os.environ}
    pod, name = Configuration(), "in-cluster"
    try:
        InClusterConfigLoader(token, authority, environ=environment).load_and_set(pod)
        mounted = namespace.read_text().strip() if namespace.exists() else ""
    except (ConfigException, OSError, ValueError) as error:
        problem = f"this pod has no service account token and CA to use in {SERVICE_ACCOUNT}"
        raise KdoctorError(f"no kubeconfig found, and {problem}: {error}") from None
    cluster = {"server": pod.host, "certificate-authority": pod.ssl_ca_cert}
    return _only_entry(name, cluster, {"tokenFile": token}, os.getenv("POD_NAMESPACE") or mounted)


def _only_entry(
    name: str, cluster: dict[str, Any], user: dict[str, Any], namespace: str
) -> dict[str, Any]:
    context = {"cluster": name, "user": name, "namespace": namespace}
    entry = {"name": name, "cluster": cluster, "user": user, "context": context}
    return {"current-context": name, "clusters": [entry], "users": [entry], "contexts": [entry]}
