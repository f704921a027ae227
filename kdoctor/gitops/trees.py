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
from kdoctor.gitops.errors import Broken, Unrenderable
from kdoctor.model.manifest import Manifest

SUBMODULE = "is a Git submodule, which kdoctor does not read"


@dataclass(frozen=True)
class File:
    id: str  # of its content, as Git names it
    read: Callable[[], bytes] = field(compare=False)
    origin: str = field(default="", compare=False)  # its path in the checkout, if it is of that
    is_link: bool = False
    problem: str = ""  # why it cannot be read

    @property
    def is_submodule(self) -> bool:
        return self.problem == SUBMODULE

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

    def yaml_under(self, folder: str) -> Files:
        return {path: each for path, each in self.under(folder).items() if is_yaml(path)}

    def require_folder(self, folder: str) -> None:
        if not self.under(folder):
            require_readable(self.in_the_way(folder))
            raise Broken(f"its source has no folder {folder}")

    def in_the_way(self, path: str) -> Files:
        """A submodule or a link that cannot be followed, at the path or above it."""
        steps = path.split("/")
        above = ("/".join(steps[: n + 1]) for n in range(len(steps)))
        return {e: self.files[e] for e in above if e in self.files and self.files[e].problem}


def joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def is_yaml(path: str) -> bool:
    return path.endswith((".yaml", ".yml"))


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
    """With `**`, `?`, `[a-z]`, `[^a-z]` and `{a,b}`."""
    signs = {"**/": "(?:.*/)?", "**": ".*", "*": star, "?": "."}

    def translated(found: re.Match[str]) -> str:
        part = found[0]
        if part[0] == "{" and len(part) > 1:
            return f"(?:{'|'.join(glob(each, star).pattern for each in part[1:-1].split(','))})"
        if part[0] == "[" and len(part) > 1:
            sign, members = ("?!", part[2:-1]) if part[1] in "!^" else ("?=", part[1:-1])
            ranges = ((low, high or low) for low, high in re.findall(r"(.)(?:-(.))?", members))
            spans = (f"[{re.escape(low)}-{re.escape(high)}]" for low, high in ranges if low <= high)
            return f"({sign}{'|'.join(spans) or '(?!)'})."
        return signs.get(part) or re.escape(part)

    parts = r"(?s)\*\*/?|\{[^{}]*\}|\[[^\]]+\]|."
    return re.compile(re.sub(parts, translated, pattern))
