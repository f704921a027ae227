"""Flux appends the digest of an OCIRepository to its chart's version, unless told not to."""

import pytest

from tests.lab.charts import as_yaml
from tests.lab.gitops import Repository, bootstrapped, flux_object, packed, rendered
from tests.lab.registry import serving_charts
from tests.unit.gitops.test_flux import settings


@pytest.mark.parametrize(("gate", "version"), [("true", "1.0.0"), ("false", "1.0.0+aaaaaaaaaaaa")])
def test_the_feature_gate_keeps_the_version_as_it_is(tmp_path, gate, version):
    template = as_yaml(settings("db", version="{{ .Chart.Version }}"))
    with serving_charts({("acme", "1.0.0"): packed(tmp_path, template, "1.0.0")}) as registry:
        source = {"url": f"{registry}/acme", "insecure": True, "ref": {"tag": "1.0.0"}}
        files = bootstrapped(
            flux_object("OCIRepository", "shop/db", **source),
            flux_object("HelmRelease", "shop/db", chartRef={"kind": "OCIRepository", "name": "db"}),
        )
        flag = f"- --feature-gates=DisableChartDigestTracking={gate}"
        Repository("repo", files | {"flags.yaml": flag})
        [made] = rendered("repo")["helmrelease/shop/db"]
    assert made["data"] == {"version": version}
