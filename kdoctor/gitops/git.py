"""Reads the working tree, commits and other repositories. No hook or filter runs."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from kdoctor.files.text import MAX_MIB
from kdoctor.gitops.errors import Unrenderable
from kdoctor.gitops.trees import SUBMODULE, File, Files, Tree, is_inside, stage, with_links_followed
from kdoctor.model.errors import KdoctorError
from kdoctor.model.redaction import redact
from kdoctor.model.words import quoted
from kdoctor.tools.command_lines import without_login
from kdoctor.tools.running import Output, Program

NETWORK_ONLY = {"GIT_ALLOW_PROTOCOL": "https:http:ssh", "GIT_TERMINAL_PROMPT": "0"}
REMOTE = re.compile(r"(?:(?:https?|ssh)://(?:[^/\s]*@)?|\w[\w.-]*@)[\w\[]\S*")

# With no protocol, a partial clone does not fetch what it lacks into .git.
_READ_ONLY = {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}
_NO_PROGRAMS = "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}"
_REVISION = re.compile(r"\w[\w./+@-]*")
_TOO_LARGE = f"is larger than the limit of {MAX_MIB} MiB"
_LINK, _GITLINK = "120000", "160000"
_LEFT_OUT = "S"  # of a sparse checkout


def address_of(url: str) -> str:
    """The same for a repository's https and ssh forms."""
    bare = re.sub(r"^(?:\w+://)?(?:[^/]*@)?([^/:]*)(?::\d+(?=/))?:?/*", r"\1/", url.strip())
    return bare.lower().rstrip("/").removesuffix(".git")


class Repository:
    def __init__(self, git: Program, folder: Path) -> None:
        self._git, self.folder = git, folder

    def run(self, *words: str, environment: dict[str, str] = _READ_ONLY) -> Output:
        first = *_NO_PROGRAMS, "-C", str(self.folder)
        return replace(self._git, environment=environment, first=first).run(*words)

    def commit(self, name: str) -> str:
        """Empty if there is none."""
        words = "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
        return self.run("rev-parse", *words).out.strip()

    def tree_at(self, commit: str, working: Files | None = None) -> Tree:
        return with_links_followed(self._files_at(commit, working))

    def _files_at(self, commit: str, working: Files | None) -> Files:
        """`working` has most of the files already, if the commit is of the checkout."""
        files = {}
        for (mode, _, name), path in self._listed("ls-tree", "-r", "-z", "--full-tree", commit):
            files[path] = self._stored(mode, name, "" if working is None else path)
            if working and path in working and working[path].id == name:
                files[path] = working[path]
        return files

    def _stored(self, mode: str, name: str, origin: str) -> File:
        problem = SUBMODULE if mode == _GITLINK else ""
        return File(name, partial(self._blob, name), origin, mode == _LINK, problem)

    def _blob(self, name: str) -> bytes:
        output = self.run("cat-file", "blob", name)
        if output.code:
            raise KdoctorError("The clone lacks files of the base. Clone it without --filter.")
        return bytes(output.raw)

    def _listed(self, *words: str) -> Iterator[tuple[list[str], str]]:
        output = self.run(*words)
        if output.code:
            raise KdoctorError(f"Git cannot list the files: {_says(output)}.")
        for entry in filter(None, os.fsdecode(bytes(output.raw)).split("\0")):
            facts, _, path = entry.partition("\t")
            yield facts.split(), path


class Checkout(Repository):
    def __init__(self, git: Program, path: Path) -> None:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir can raise)
            raise KdoctorError(f"{path} is not a folder.")
        output = Repository(git, path.resolve()).run("rev-parse", "--show-toplevel")
        if output.code:
            raise KdoctorError(f"{path} is not in a Git checkout. Git says {_says(output)}.")
        super().__init__(git, Path(output.out.rstrip("\n")).resolve())
        if not path.resolve().is_relative_to(self.folder):
            raise KdoctorError(f"The Git configuration of {path} names another working tree.")
        self.scope = path.resolve().relative_to(self.folder).as_posix()

    @cached_property
    def remotes(self) -> set[str]:
        lines = self.run("config", "--get-regexp", r"^remote\..*\.(push)?url$").out.splitlines()
        return {address_of(each.partition(" ")[2]) for each in lines}

    @cached_property
    def tags(self) -> set[str]:
        return self._names(2, "refs/tags")

    @cached_property
    def branches(self) -> set[str]:
        return self._names(2, "refs/heads") | self._names(3, "refs/remotes")

    def _names(self, prefixes: int, folder: str) -> set[str]:
        listed = self.run("for-each-ref", f"--format=%(refname:strip={prefixes})", folder)
        return set(listed.out.split())

    @cached_property
    def is_shallow(self) -> bool:
        return self.run("rev-parse", "--is-shallow-repository").out.strip() == "true"

    @cached_property
    def tree(self) -> Tree:
        """What `git add --all` would commit."""
        return with_links_followed(self._working)

    def base(self, name: str) -> Tree:
        if commit := self.commit(name):
            return self.tree_at(commit, self._working)
        cure = "Fetch it first, as with `git fetch origin`."
        if self.is_shallow:
            cure = "The clone is shallow: fetch that commit, or set `fetch-depth: 0` in the job."
        raise KdoctorError(f"--base: the checkout has no commit {name!r}. {cure}")

    def merged_into(self, base: str) -> Tree:
        """What the base has gained since the branch left it is not undone by a merge.

        A checkout with no changes of its own is a rollback, and counts as it is.
        """
        commit, ours = self.commit(base), self._working
        fork = self.run("merge-base", commit, "HEAD").out.strip()
        if fork in ("", commit) or (forked := self._files_at(fork, ours)) == ours:
            return self.tree
        theirs, files = self._files_at(commit, ours), {}
        for path in ours.keys() | theirs.keys():
            mine, was, other = (each.get(path) for each in (ours, forked, theirs))
            if mine == was:
                mine = other
            elif other not in (was, mine):
                mine = self._merged(mine, was, other)
                if not mine:
                    raise KdoctorError(f"{path} conflicts with {base}. Merge or rebase first.")
            if mine:
                files[path] = mine
        return with_links_followed(files)

    def _merged(self, *versions: File | None) -> File | None:
        """None if they conflict."""
        ours, *others = (each for each in versions if each)
        if len(others) < 2 or any(each.problem or each.is_link for each in (ours, *others)):
            return None
        with TemporaryDirectory(prefix="kdoctor-") as folder:
            stage({str(n): each for n, each in enumerate((ours, *others))}, Path(folder))
            output = self.run("merge-file", "--stdout", *(f"{folder}/{n}" for n in range(3)))
        content = bytes(output.raw)
        name = _name_of(content, "sha256" if len(ours.id) == 64 else "sha1")
        return None if output.code else File(name, lambda: content, ours.origin)

    def pinned(self, revision: str) -> Tree | None:
        commit = self.commit(revision) if _REVISION.fullmatch(revision) else ""
        return self.tree_at(commit) if commit else None

    @cached_property
    def _working(self) -> Files:
        algorithm = "sha256" if len(self.commit("HEAD")) == 64 else "sha1"
        is_real = cache(lambda folder: os.path.realpath(folder) == str(folder))
        staged = {path: facts for facts, path in self._listed("ls-files", "-z", "-t", "--stage")}
        others = self.run("ls-files", "-z", "--others", "--exclude-standard").raw
        files = {}
        for path in filter(is_inside, {*staged, *os.fsdecode(bytes(others)).split("\0")} - {""}):
            tag, mode, name, _ = staged.get(path, [""] * 4)
            may_be_there = mode != _GITLINK and is_real((self.folder / path).parent)
            if may_be_there and (file := _on_disk(self.folder / path, path, algorithm)):
                files[path] = file
            elif mode == _GITLINK or tag == _LEFT_OUT:
                files[path] = self._stored(mode, name, path)
        return files


def _on_disk(file: Path, path: str, algorithm: str) -> File | None:
    def read() -> bytes:
        return os.fsencode(file.readlink()) if is_link else file.read_bytes()

    try:
        facts = file.lstat()
        is_link = stat.S_ISLNK(facts.st_mode)
        if not (is_link or stat.S_ISREG(facts.st_mode)):
            return None
        if facts.st_size > MAX_MIB * 2**20:
            return File(f"{facts.st_size} bytes", bytes, path, problem=_TOO_LARGE)
        content = read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        return File("unread", bytes, path, problem=f"cannot be read: {error.strerror}")
    return File(_name_of(content, algorithm), read, path, is_link)


def _name_of(content: bytes, algorithm: str) -> str:
    blob = b"blob %d\0" % len(content) + content
    return hashlib.new(algorithm, blob, usedforsecurity=False).hexdigest()


def fetched(git: Program, url: str, revision: str, folder: Path) -> Tree:
    """One commit of another repository, through the user's own Git and its logins."""
    shown = without_login(url)
    if not (REMOTE.fullmatch(url) and _REVISION.fullmatch(revision)):
        raise Unrenderable(f"kdoctor fetches only a plain revision by https or ssh, unlike {shown}")
    other = Repository(replace(git, hides=("GIT_DIR", "GIT_WORK_TREE")), folder)
    other.run("init", "--bare", "--template=", ".")
    words = "fetch", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", url, revision
    output = other.run(*words, environment=NETWORK_ONLY)
    if output.code:
        raise Unrenderable(f"{revision} of {shown} cannot be fetched. Git says {_says(output)}")
    return other.tree_at("FETCH_HEAD")


def _says(output: Output) -> str:
    return quoted(redact(output.err.strip().removeprefix("fatal: ")))
