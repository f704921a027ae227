import pytest

from tests.conftest import Cli


@pytest.fixture
def before(cluster, kdoctor):
    """Runs `kdoctor preflight` before a command, with the lab's helm and kubectl."""
    cli = Cli(cluster.environment | {"KDOCTOR_STATE_DIR": kdoctor.environment["KDOCTOR_STATE_DIR"]})

    def run(*words, **more):
        result = cli("preflight", "-o", "json", *words, **more)
        assert result.code != 2, result.err
        return result

    run.cli = cli
    return run
