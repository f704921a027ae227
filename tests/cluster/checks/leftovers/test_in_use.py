"""What is in use is no leftover, whatever has become of its release."""

from tests.cluster.checks.leftovers.test_leftovers import force_all, listed
from tests.lab import charts, objects, scenes

KEEP = {"helm.sh/resource-policy": "keep"}


def kept(*manifests):
    for each in manifests:
        each["metadata"]["annotations"] = KEEP
    return manifests


def names(manifests):
    return {(each["kind"], each["metadata"]["name"]) for each in manifests}


def test_what_a_pod_with_an_owner_uses_stays_until_it_has_finished(cluster, api, kdoctor):
    route = {"defaultBackend": {"service": {"name": "driver", "port": {"number": 443}}}}
    guard = {"podSelector": {"matchLabels": {"app": "driver"}}}
    used = kept(
        objects.manifest("v1", "ServiceAccount", "ops/spark"),
        objects.cluster_role("spark", objects.rule([""], ["pods"])),
        objects.binding("spark", "ops/spark"),
        objects.config_map("ops/settings"),
        objects.secret("ops/key"),
        objects.claim("ops/scratch"),
        objects.service("ops/driver"),
        objects.manifest("networking.k8s.io/v1", "Ingress", "ops/driver", spec=route),
        objects.manifest("networking.k8s.io/v1", "NetworkPolicy", "ops/driver", spec=guard),
        objects.manifest("scheduling.k8s.io/v1", "PriorityClass", "batch", value=1),
    )
    unused = kept(objects.config_map("ops/unused"), objects.service("ops/unused"))
    charts.install(cluster, charts.chart(*used, *unused))
    spec = {
        "serviceAccountName": "spark",
        "priorityClassName": "batch",
        "volumes": [
            {"name": "a", "projected": {"sources": [{"configMap": {"name": "settings"}}]}},
            {"name": "b", "secret": {"secretName": "key"}},
            {"name": "c", "persistentVolumeClaim": {"claimName": "scratch"}},
        ],
    }
    owner, labels = api.create(objects.config_map("ops/run")), {"labels": {"app": "driver"}}
    driver = api.create(objects.pod("ops/driver", spec, owners=[owner], metadata=labels))
    cluster.run("helm", "uninstall", "acme", "-n", "ops")

    assert listed(kdoctor.json("check", "leftovers")) == names(unused)
    force_all(kdoctor)
    assert all(map(api.get, used)) and not any(map(api.get, unused))

    api.set_status(driver, phase="Succeeded")
    assert listed(kdoctor.json("check", "leftovers")) == names(used)


def test_a_job_that_has_no_pod_yet_needs_its_account(cluster, api, kdoctor):
    parts = objects.cluster_role("report"), objects.binding("report", "ops/report")
    charts.install(cluster, charts.chart(*kept(*parts)))
    cluster.run("helm", "uninstall", "acme", "-n", "ops")
    job = charts.job("ops/report")
    job["spec"]["template"]["spec"]["serviceAccountName"] = "report"
    api.create(job)
    assert listed(kdoctor.json("check", "leftovers")) == set()
    api.delete(job, propagationPolicy="Background")
    assert listed(kdoctor.json("check", "leftovers")) == names(parts)


def test_a_release_that_runs_while_its_records_are_elsewhere(cluster, api, kdoctor):
    web = objects.deployment("ops/web")
    parts = web, objects.config_map("default/dashboard"), objects.cluster_role("viewer")
    charts.install(cluster, charts.chart(*parts))
    api.delete(objects.secret("ops/sh.helm.release.v1.acme.v1"))  # as with Helm's SQL driver
    assert listed(kdoctor.json("check", "leftovers")) == set()
    assert listed(kdoctor.json("check", "leftovers", "-n", "default")) == set()
    api.delete(web)
    assert listed(kdoctor.json("check", "leftovers")) == names(parts[1:])


def test_a_crd_whose_object_owns_a_running_workload(api, kdoctor):
    widget = scenes.live_widget(api, finalizers=())
    pod = api.create(objects.pod("shop/db", owners=[widget]))
    assert listed(kdoctor.json("check", "leftovers")) == set()
    api.set_status(pod, phase="Succeeded")
    assert listed(kdoctor.json("check", "leftovers")) == names([objects.crd()])
