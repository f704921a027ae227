"""Git repositories for `preflight gitops`, and what kdoctor renders of them."""

import subprocess
from pathlib import Path

from kdoctor.cli.groups import Connection
from kdoctor.commands.gitops import surveyed
from kdoctor.gitops.comparison import differences
from kdoctor.gitops.fields import written
from kdoctor.model.options import Options

URL = "https://git.invalid/acme/fleet"


def rendered(path, base=None, kubeconfig=None):
    """By installation, its objects or why it has none. Without a kubeconfig, as with --offline."""
    live = Connection(kubeconfig=Path(kubeconfig)).open(with_uid=False) if kubeconfig else None
    with surveyed(Path(path), base, live, Options(), 120, lambda *_: None) as surveys:
        return {
            written(each.ref): str(after.error)
            if after.error
            else [m.body for m in after.manifests]
            for survey in surveys
            for each in differences(survey)
            for after in [each.after]
            if each.new
        }


class Repository:
    def __init__(self, path, files):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("remote", "add", "origin", "git@git.invalid:acme/fleet.git")
        self.write(files)
        self.commit()

    def git(self, *words):
        who = "-c", "user.name=test", "-c", "user.email=test@example.com"
        subprocess.run(["git", *who, *words], cwd=self.path, check=True)

    def write(self, files):
        """None deletes a file."""
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                (self.path / name).unlink()
            else:
                (self.path / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new)})

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message=change")
