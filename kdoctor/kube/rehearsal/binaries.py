"""Where etcd and kube-apiserver come from: KUBEBUILDER_ASSETS, conda-forge, or envtest."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from kdoctor.kube.rehearsal import envtest
from kdoctor.kube.rehearsal.server import minor_in
from kdoctor.model.errors import KdoctorError
from kdoctor.model.source import Progress
from kdoctor.tools.running import Program, TooSlow

_ASSETS = "KUBEBUILDER_ASSETS"
_INSTALL_SECONDS = 900
_INSTALL = """
import sys
sys.path[:] = filter(None, sys.path)  # -c adds the current folder, whose files are not ours to run
import asyncio, rattler
async def main(prefix, *specs):
    virtual = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=virtual)
    await rattler.install(records, prefix, show_progress=False)
asyncio.run(main(*sys.argv[1:]))
"""


def binaries_for(minor: int | None, progress: Progress) -> Path:
    """The folder that holds both programs."""
    assets = Path(os.environ[_ASSETS]).resolve() if os.environ.get(_ASSETS) else None
    if assets and minor in (None, minor_in(assets)):
        return assets
    if minor is None:
        raise KdoctorError("With no cluster, --rehearse needs --target-version.")
    prefix = _cached(minor)
    if prefix.exists():
        return prefix / "bin"
    reasons = []
    for source in (_from_conda_forge, _from_envtest):
        try:
            source(prefix, minor, progress)
            return prefix / "bin"
        except KdoctorError as error:
            reasons.append(str(error))
    other = f", which now has 1.{minor_in(assets)}," if assets else ""
    raise KdoctorError(
        f"--rehearse needs etcd and kube-apiserver 1.{minor}, but "
        f"{', and '.join(dict.fromkeys(reasons))}. Set {envtest.INDEX_VARIABLE} to a mirror, or "
        f"point {_ASSETS}{other} at a folder that has them, as `setup-envtest use 1.{minor} -p "
        "path` prints."
    )


def at_hand(minor: int, progress: Progress) -> Path | None:
    """For a comparison, which is not worth a download to someone who brings their own binaries."""
    with suppress(KdoctorError):
        assets = os.environ.get(_ASSETS)
        if not assets or _cached(minor).exists() or minor_in(Path(assets)) == minor:
            return binaries_for(minor, progress)
    return None


def _from_conda_forge(prefix: Path, minor: int, progress: Progress) -> None:
    if not find_spec("rattler"):
        raise KdoctorError("the extra kdoctor-cli[rehearse], for conda-forge, is not installed")
    progress(f"Downloading Kubernetes 1.{minor} from conda-forge", 0, 1)
    install(prefix, ["etcd", f"kubernetes-server 1.{minor}.*"])


def _from_envtest(prefix: Path, minor: int, progress: Progress) -> None:
    progress(f"Downloading the envtest binaries of Kubernetes 1.{minor}", 0, 1)
    with _draft_of(prefix) as draft:
        (folder := draft / "bin").mkdir(parents=True)
        envtest.download(minor, folder)
        if (found := minor_in(folder)) != minor:
            raise KdoctorError(f"the envtest archive for 1.{minor} holds 1.{found}")


def install(prefix: Path, specs: Sequence[str]) -> None:
    with _draft_of(prefix) as draft:
        # In a process of its own, which Ctrl-C can end.
        python = Program("Python", sys.executable, _INSTALL_SECONDS)
        try:
            done = python.run("-c", _INSTALL, str(draft), *specs)
        except TooSlow:
            raise KdoctorError(f"conda-forge took more than {_INSTALL_SECONDS} s") from None
        if not draft.exists() or done.code:
            is_unknown = "No candidates" in done.err
            why = "does not have them" if is_unknown else "could not be reached"
            raise KdoctorError(f"conda-forge {why}")


@contextmanager
def _draft_of(prefix: Path) -> Iterator[Path]:
    """The prefix appears whole or not at all."""
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=prefix.parent) as folder:
            yield (draft := Path(folder, "prefix"))
            draft.rename(prefix)
    except OSError as error:
        if not prefix.exists():  # another run may have been faster
            raise KdoctorError(f"{prefix.parent} cannot be written: {error.strerror}") from None


def _cached(minor: int) -> Path:
    return platformdirs.user_cache_path("kdoctor") / f"kubernetes-1.{minor}"
