"""The examples in real pods, on a cluster that the caller names. `make e2e` runs these."""

from contextlib import ExitStack

import pytest

from tests.e2e import target
from tests.e2e.cluster import Cluster


@pytest.fixture
def cluster():
    if problem := target.problem():
        pytest.fail(f"{problem}\n{target.USAGE}", pytrace=False)
    with ExitStack() as cleanup:
        cluster = Cluster(cleanup)
        cluster.create_namespace()
        yield cluster
        # pytest shows this if the test has failed.
        print(cluster.kubectl("get", "events", "--field-selector=type=Warning", check=False))
