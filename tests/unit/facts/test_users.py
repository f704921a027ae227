"""Who is named as the user of what an uninstall would delete."""

import pytest

from tests.cases import runner

CLAIM = {"PersistentVolumeClaim ops/db-data": None}
SECRET = {"Secret ops/tls": {"apiVersion": "v1"}}
MOUNT = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "db-data"}}]}
EPHEMERAL = {"volumes": [{"name": "data", "ephemeral": {"volumeClaimTemplate": {}}}]}


def job(spec, **fields):
    return {"apiVersion": "batch/v1", "spec": {"template": {"spec": spec}}, **fields}


def owned_by(api_version, kind, name):
    owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": "owner"}
    return {"metadata": {"ownerReferences": [owner]}}


def users(member, cluster):
    case = {
        "cluster": member | cluster | {"Release ops/acme": {"objects": member}},
        "flags": {"uninstall": "acme"},
    }
    found = runner.findings("uninstall", case)
    causes = (e["details"]["cause"] for e in found if e["code"] == "uninstall-destroys-data")
    return next(causes, "").partition("it is used by ")[2].replace(" (which stays)", "")


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        ({"Pod ops/db": {"spec": EPHEMERAL}}, "Pod ops/db"),
        ({"Pod ops/other": {"spec": EPHEMERAL}}, ""),
        ({"Pod ops/db": {"spec": EPHEMERAL, "status": {"phase": "Succeeded"}}}, ""),
        (
            {
                "DaemonSet ops/set": {"metadata": {"uid": "owner"}},
                "Pod ops/db": {"spec": EPHEMERAL} | owned_by("apps/v1", "DaemonSet", "set"),
            },
            "Pod ops/db",
        ),
        ({"Deployment ops/web": {"spec": {"template": {"spec": MOUNT}}}}, "Deployment ops/web"),
        (
            {
                "Job ops/load": job(MOUNT, metadata={"uid": "owner"}),
                "Pod ops/load-x": {"spec": MOUNT} | owned_by("batch/v1", "Job", "load"),
            },
            "Job ops/load",
        ),
        (
            {
                "StatefulSet ops/b": {
                    "apiVersion": "apps/v1",
                    "spec": {"template": {"spec": MOUNT}},
                },
            },
            "StatefulSet ops/b",
        ),
        ({"CRD widgets.acme.io": None, "Widget ops/copy": {"spec": {"claim": "db-data"}}}, ""),
    ],
)
def test_the_users_of_a_claim(cluster, expected):
    assert users(CLAIM, cluster) == expected


def test_a_stateful_set_with_no_pod_uses_the_claims_of_its_templates():
    spec = {"replicas": 0, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
    cluster = {"StatefulSet ops/db": {"apiVersion": "apps/v1", "spec": spec}}
    assert users({"PersistentVolumeClaim ops/data-db-0": None}, cluster) == "StatefulSet ops/db"


def test_a_job_with_no_pod_and_an_ingress_use_a_secret():
    ingress = {"apiVersion": "networking.k8s.io/v1", "spec": {"tls": [{"secretName": "tls"}]}}
    cluster = {
        "Job ops/later": job({"volumes": [{"name": "a", "secret": {"secretName": "tls"}}]}),
        "Ingress ops/shop": ingress,
    }
    assert users(SECRET, cluster) == "Job ops/later, Ingress ops/shop"
