import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.lab import scenes


def run(*command, **more):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **more).stdout


def working_tree():
    """A copy of the checkout's files, without those that git ignores."""
    files = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in files.split("\0"):
        if (ROOT / name).is_file():
            Path("source", name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, Path("source", name))
    return Path("source").absolute()


def wheel():
    """Built from just what the Dockerfile gets to see."""
    source = working_tree()
    rules = (source / ".dockerignore").read_text().splitlines()
    Path("context").mkdir()
    for name in (rule[1:] for rule in rules if rule.startswith("!")):
        shutil.move(source / name, "context")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "./context")
    (built,) = Path().glob("kdoctor_cli-*.whl")
    return built


def git_url():
    source = working_tree()
    git = ("git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.com")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "Everything")
    return f"git+{source.as_uri()}"


@pytest.mark.lengthy
@pytest.mark.packaging
@pytest.mark.parametrize("package", [wheel, git_url])
def test_installed_outside_the_checkout(cluster, api, kdoctor, package):
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    scripts = Path("venv/bin").absolute()
    pip = sys.executable, "-m", "pip", "--python", scripts / "python"
    run(*pip, "install", "--no-compile", package())
    shutil.rmtree("source")
    home = run(scripts / "python", "-c", "import kdoctor; print(kdoctor.__file__)")
    assert Path(home.strip()).is_relative_to(scripts.parent)
    assert Path(home.strip()).with_name("py.typed").exists()

    scenes.stuck_widget(api)
    for program in ("kdoctor", "kubectl-doctor"):
        command = [scripts / program, "check", "--target-version", f"1.{cluster.minor}"]
        found = subprocess.run(command, env=kdoctor.environment, capture_output=True, text=True)
        assert (found.returncode, found.stderr) == (1, "")
        assert "whose controller is gone" in found.stdout
        assert "incomplete" not in found.stdout
