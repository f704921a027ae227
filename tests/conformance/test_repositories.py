import pytest

from tests.conformance.merges import records
from tests.conformance.merges.checkout import checked_out
from tests.conformance.merges.compare import rendering_errors
from tests.conformance.repositories import REPOSITORIES
from tests.lab.gitops import rendered


@pytest.mark.parametrize("repository", REPOSITORIES, ids=str)
def test_kdoctor_renders_what_the_controllers_applied(repository, tmp_path, renderers):
    """After a change to a repository's first commit, run `make conformance`."""
    with checked_out(tmp_path) as checkout:
        checkout.commit("The first commit", repository.files)
        ours, applied = rendered(checkout.path), records.load(repository, checkout)
    for name in repository.need_a_cluster:
        ours.pop(name, None)
        del applied[name]
    assert applied and not list(rendering_errors(ours, applied))
