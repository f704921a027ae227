"""A pull request whose base has moved on, and the line that it is annotated at."""

import pytest

from tests.lab import objects
from tests.lab.charts import as_yaml
from tests.lab.gitops import Repository, bootstrapped, kustomization, table_of
from tests.unit.gitops.test_flux import place_of, settings


@pytest.fixture
def behind():
    """The branch main has gained two claims, one of them in a file that the checkout has too."""
    first = as_yaml(settings("shop/a", size="small"), settings("shop/b"))
    repo = Repository("repo", bootstrapped(kustomization("shop", "shop")) | {"shop/a.yaml": first})
    repo.git("branch", "change")
    more = f"{first}---\n{as_yaml(objects.claim('shop/old'))}"
    repo.write({"shop/a.yaml": more, "shop/new.yaml": as_yaml(objects.claim("shop/new"))})
    repo.commit()
    repo.git("checkout", "--quiet", "change")
    return repo


def test_what_the_base_has_gained_is_not_undone(judge, behind):
    behind.edit("shop/a.yaml", "small", "large")
    result = judge(base="main")
    assert (result.code, table_of(result)) == (0, {"kustomization/shop": (0, 1, 0, "ok")})


def test_a_checkout_with_no_change_of_its_own_is_a_rollback(judge, behind):
    assert table_of(judge(base="main")) == {"kustomization/shop": (0, 0, 2, "error")}


def test_a_conflict_is_not_judged(judge, behind):
    behind.write({"shop/new.yaml": as_yaml(settings("shop/c"))})
    result = judge(base="main", output="text")
    assert result.code == 2
    assert "shop/new.yaml conflicts with main" in result.err


def test_a_removal_is_annotated_where_its_name_was(judge):
    files = {
        "shop/a.yaml": as_yaml(settings("shop/a", size="small")),
        "shop/orders.yaml": as_yaml(objects.claim("shop/orders")),
        "shop/kustomization.yaml": "resources:\n- a.yaml\n- orders.yaml\n",
    }
    repo = Repository("repo", bootstrapped(kustomization("shop", "shop")) | files)
    repo.edit("shop/a.yaml", "small", "large")
    repo.edit("shop/kustomization.yaml", "- orders.yaml\n", "")
    places = {place_of(each) for each in judge().report["findings"]}
    assert places == {("repo/shop/kustomization.yaml", "- a.yaml")}
