"""A repository in Git and its charts, served on loopback."""

import gzip
import io
import subprocess
import tarfile
from contextlib import contextmanager

from tests.conformance import sources
from tests.conformance.repositories import charts
from tests.conformance.repositories.parts import GIT, REGISTRY, SERVER, as_text
from tests.lab.registry import serving_charts
from tests.lab.tools import tools_dir


class Checkout:
    """A clone. Its branch `origin/main` is what the controllers deploy."""

    def __init__(self, folder, addresses):
        self.path, self._origin = folder / "checkout", folder / "served/git"
        self.url = addresses[SERVER]
        self._addresses = addresses
        for each in (self.path, self._origin):
            each.mkdir()
            sources.git(each, "init", "-b", "main")
        sources.git(self.path, "remote", "add", "origin", self.placed(GIT))

    def placed(self, text):
        for placeholder, address in self._addresses.items():
            text = text.replace(placeholder, address)
        return text

    def unplaced(self, text):
        for placeholder, address in self._addresses.items():
            text = text.replace(address, placeholder)
        return text

    def commit(self, message, files):
        """Returns the files that would take the commit back."""
        before = {}
        for name, content in files.items():
            file = self.path / name
            before[name] = file.read_text() if file.exists() else None
            if content is None:
                file.unlink()
            else:
                text = content(before[name]) if callable(content) else as_text(content)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(self.placed(text))
        sources.commit(self.path, message)
        return before

    def merge(self):
        sources.git(self._origin, "pull", "--ff-only", self.path, "main")
        sources.git(self.path, "update-ref", "refs/remotes/origin/main", "HEAD")


@contextmanager
def checked_out(folder):
    served = folder / "served"
    served.mkdir()
    for files in charts.PUBLISHED:
        _pack(files, served)
    subprocess.run(
        [tools_dir() / "helm", "repo", "index", served], env={"HOME": folder}, check=True
    )
    archives = {("charts/app", each): served / f"app-{each}.tgz" for each in charts.APP_VERSIONS}
    with sources.serving(served) as url, serving_charts(archives) as oci:
        yield Checkout(folder, {SERVER: url, REGISTRY: oci.removeprefix("oci://")})


def _pack(files, folder):
    """The same bytes each time, since Flux writes their digest into the chart's version."""
    name, version = (files["Chart.yaml"][0][key] for key in ("name", "version"))
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, content in files.items():
            data, member = as_text(content).encode(), tarfile.TarInfo(f"{name}/{path}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    stored = gzip.compress(packed.getvalue(), compresslevel=0, mtime=0)
    (folder / f"{name}-{version}.tgz").write_bytes(stored[:9] + b"\xff" + stored[10:])  # any OS
