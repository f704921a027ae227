"""The programs, folders and downloads that all renderings of one run share."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from kdoctor.gitops.errors import Unrenderable
from kdoctor.gitops.git import NETWORK_ONLY, Checkout, fetched
from kdoctor.gitops.trees import Tree
from kdoctor.model.errors import KdoctorError
from kdoctor.model.once import Once
from kdoctor.tools.helm.program import Helm
from kdoctor.tools.kustomize import Kustomize, installed_program
from kdoctor.tools.running import Program

# Old versions of Kustomize copy any other variable into a ConfigMap that asks for it.
_NEEDED = re.compile(r"(?i)PATH|HOME|SYSTEMROOT|SSH_AUTH_SOCK|\w+_proxy|SSL_CERT_\w+|GIT_SSH\w*")


@dataclass
class Workshop:
    checkout: Checkout
    scratch: Path
    seconds: float | None
    kube_version: str
    apis: Callable[[Callable[[], set[str]]], set[str]]  # given a way to ask what Helm assumes
    is_version_assumed: bool = False
    has_a_base: bool = False
    once: Once = field(default_factory=lambda: Once(Unrenderable, KdoctorError))

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.scratch) as name:
            yield Path(name).resolve()

    def lasting_folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def program(self, name: str) -> Program:
        try:
            return Program.find(name, name, self.seconds)
        except KdoctorError as error:
            raise MissingProgram(str(error)) from None

    def kustomize(self) -> Kustomize:
        program = self.program(installed_program() or "kustomize")
        hidden = tuple(each for each in os.environ if not _NEEDED.fullmatch(each))
        environment = {"KUBERC": "off", **NETWORK_ONLY}
        return Kustomize(replace(program, environment=environment, hides=hidden))

    def helm(self) -> Helm:
        return self.once("helm", self._helm)

    def remote(self, url: str, revision: str) -> Tree:
        return self.once(
            (url, revision),
            lambda: fetched(self.program("git"), url, revision, self.lasting_folder()),
        )

    def _helm(self) -> Helm:
        """It has no plugins, so a repository's index cannot start a downloader, and no cluster."""
        alone = {"HELM_PLUGINS": str(self.lasting_folder()), "KUBECONFIG": os.devnull}
        program = replace(self.program("helm"), environment=alone)
        if not (helm := Helm.of(program, self.scratch)):
            raise MissingProgram("`helm version` names neither Helm 3 nor Helm 4.")
        return helm


class MissingProgram(KdoctorError):
    """It ends the run, unlike a program that fails."""
