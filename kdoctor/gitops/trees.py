"""The files of one version of a repository. Programs see only copies of those that they need."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from kdoctor.files.manifests import read_rendered
from kdoctor.files.text import decode
from kdoctor.gitops.errors import Unrenderable
from kdoctor.model.manifest import Manifest


@dataclass(frozen=True)
class File:
    id: str  # of its content, as Git names it
    read: Callable[[], bytes] = field(compare=False)
    origin: str = field(default="", compare=False)  # its path in the checkout, if it is of that
    is_link: bool = False
    problem: str = ""  # why it cannot be read

    @cached_property
    def text(self) -> str:
        return "" if self.problem else decode(self.read(), "replace")

    @cached_property
    def manifests(self) -> list[Manifest]:
        return read_rendered(self.text, self.origin)

    def has(self, pattern: re.Pattern[str]) -> bool:
        if pattern not in self._matches:
            self._matches[pattern] = bool(pattern.search(self.text))
        return self._matches[pattern]

    @cached_property
    def _matches(self) -> dict[re.Pattern[str], bool]:
        return {}


Files = dict[str, File]  # by paths that start at the top of the tree


class Tree:
    def __init__(self, files: Mapping[str, File]) -> None:
        self.files = {path: files[path] for path in sorted(files) if is_inside(path)}
        self._paths = list(self.files)

    def under(self, folder: str) -> Files:
        if folder == ".":
            return self.files
        first, last = (bisect_left(self._paths, folder + each) for each in "/0")  # 0 follows /
        return {path: self.files[path] for path in self._paths[first:last]}

    def in_the_way(self, path: str) -> Files:
        """A submodule or a link that cannot be followed, at the path or above it."""
        steps = path.split("/")
        above = ("/".join(steps[: n + 1]) for n in range(len(steps)))
        return {e: self.files[e] for e in above if e in self.files and self.files[e].problem}


def joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def is_inside(path: str) -> bool:
    return not path.startswith("/") and ".." not in path.split("/")


def within(folder: str, path: str) -> str:
    """As controllers take a path: one that starts with a slash starts at the top."""
    found = joined(".", path.lstrip("/")) if path.startswith("/") else joined(folder, path)
    if not is_inside(found):
        raise Unrenderable(f"the path {path} leads out of the repository")
    return found


def relative(path: str, folder: str) -> str:
    return path if folder == "." else path[len(folder) + 1 :]


def with_links_followed(files: Files) -> Tree:
    """Within the tree alone, so the file system never follows one."""
    tree, found = Tree(files), dict(files)
    for path in (path for path, each in files.items() if each.is_link):
        target = path
        for _ in range(8):
            if target in files and files[target].is_link:
                target = joined(posixpath.dirname(target), files[target].text)
        behind = {f"{path}/{relative(p, target)}": e for p, e in tree.under(target).items()}
        del found[path]
        for alias, each in (behind or {path: files.get(target, files[path])}).items():
            problem = "is a link that leads to no file in the repository" if each.is_link else ""
            found[alias] = replace(each, is_link=True, problem=problem or each.problem)
    return Tree(found)


def require_readable(files: Mapping[str, File]) -> None:
    for path, each in files.items():
        if each.problem:
            raise Unrenderable(f"{path} {each.problem}")


def stage(files: Mapping[str, File], folder: Path) -> None:
    require_readable(files)
    write(((path, each.read()) for path, each in files.items()), folder)


def write(contents: Iterable[tuple[str, bytes]], folder: Path) -> None:
    for path, content in contents:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def glob(pattern: str, star: str = "[^/]*") -> re.Pattern[str]:
    """With `**`, `?`, `[a-z]` and `{a,b}`."""
    signs = {"**/": "(?:.*/)?", "**": ".*", "*": star, "?": "."}

    def translated(found: re.Match[str]) -> str:
        part = found[0]
        if part[0] == "{" and len(part) > 1:
            return f"(?:{'|'.join(glob(each, star).pattern for each in part[1:-1].split(','))})"
        if part[0] == "[" and len(part) > 1:
            return part.replace("[!", "[^")
        return signs.get(part) or re.escape(part)

    parts = r"(?s)\*\*/?|\{[^{}]*\}|\[!?(?:a-z|A-Z|0-9|\w)+\]|."
    return re.compile(re.sub(parts, translated, pattern))
