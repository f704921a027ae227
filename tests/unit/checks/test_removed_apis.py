import pytest

from tests.cases import runner


@pytest.mark.parametrize(
    ("version", "kind", "target", "is_removed"),
    [
        ("v1alpha1", "Workload", "1.36", True),
        ("v1alpha2", "Workload", "1.36", False),
        ("v1alpha2", "Workload", "1.37", True),
        ("v1alpha2", "PodGroup", "1.37", True),
    ],
)
def test_the_alphas_of_gang_scheduling_give_way_to_the_beta(version, kind, target, is_removed):
    case = {
        "server": "v1.36.0",
        "manifests": {f"{kind} ops/a": {"apiVersion": f"scheduling.k8s.io/{version}"}},
        "flags": {"target-version": target},
    }
    replacements = [each["details"]["replacement"] for each in runner.findings("upgrade", case)]
    assert replacements == (["scheduling.k8s.io/v1beta1"] if is_removed else [])
