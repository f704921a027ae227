"""Where a Git URL leads: to this side's tree, or to one that is fetched only if it is needed."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from kdoctor.gitops.git import Checkout, address_of
from kdoctor.gitops.recipes import Recipe
from kdoctor.gitops.trees import Tree

T = TypeVar("T")


class Source(NamedTuple):
    tree: Callable[[], Tree]
    is_at_hand: bool

    def then(self, work: Callable[[Tree], T]) -> Callable[[], T]:
        """At once if the files are at hand, so that the recipe learns which of them count."""
        if not self.is_at_hand:
            return lambda: work(self.tree())
        done = work(self.tree())
        return lambda: done


def git_source(recipe: Recipe, url: str, revision: str, is_branch: bool | None = None) -> Source:
    """The working tree stands for any branch of the checkout, and for no tag or commit."""
    shop, is_own = recipe.shop, not url or address_of(url) in recipe.catalog.own_urls
    if is_own and (_is_a_branch(shop.checkout, revision) if is_branch is None else is_branch):
        name = revision.removeprefix("refs/heads/")
        recipe.branches.add("" if name in ("HEAD", "main", "master") else name)
        recipe.note(sorted(recipe.branches))
        return Source(lambda: recipe.catalog.tree, True)
    recipe.fetches.append(f"{url} {revision}")
    recipe.version = recipe.version or revision.removeprefix("refs/tags/")

    def tree() -> Tree:
        local = is_own and shop.once(("pinned", revision), lambda: shop.checkout.pinned(revision))
        return local or shop.remote(url, revision or "HEAD")

    return Source(tree, False)


def _is_a_branch(checkout: Checkout, revision: str) -> bool:
    """Argo CD has one field for all. A shallow clone may know the name as neither."""
    if revision in checkout.tags or re.fullmatch(r"[0-9a-f]{7,64}|refs/.*|v?\d+\.\d.*", revision):
        return revision.startswith("refs/heads/") or revision in checkout.branches
    return True
