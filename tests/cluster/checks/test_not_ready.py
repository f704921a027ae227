"""`why` on what the real scheduler and workload controllers cannot get ready."""

from tests.lab import objects, scenes
from tests.lab.waiting import until


def cause(kdoctor, *subject):
    found = kdoctor.json("why", *subject, "-n", "shop")
    assert (found.code, found.report["complete"]) == (1, True)
    assert found.report["findings"][0]["code"] == "not-ready"
    return found.report["findings"][0]


def change_pods(api, workload, **spec):
    api.patch(workload, {"spec": {"template": {"spec": spec}}})


def test_each_obstacle_is_named_and_its_removal_helps(api, workloads, with_role):
    kdoctor = with_role()
    scenes.ensure_namespace(api, "shop")
    workloads.add_node("master", ["node-role.kubernetes.io/control-plane:NoSchedule"])
    worker = workloads.add_node("worker", ["agent=starting:NoSchedule"])
    main = {"name": "main", "image": "main", "volumeMounts": [{"name": "tls", "mountPath": "/tls"}]}
    volumes = [{"name": "tls", "secret": {"secretName": "tls"}}]
    web = api.create(objects.deployment("shop/web", containers=[main], volumes=volumes))
    api.create(objects.service("shop/web"))

    workloads.unschedulable(web)
    found = cause(kdoctor, "svc/web")
    assert found["details"]["chain"] == ["Service shop/web", "Deployment shop/web"]
    assert "Node worker has the taint agent=starting:NoSchedule" in found["message"]

    workloads.set_taints(worker)
    workloads.scheduled(web)
    assert "Secret shop/tls does not exist" in cause(kdoctor, "deploy/web")["message"]

    api.create(objects.secret("shop/tls"))
    workloads.start_pods(web)
    until(lambda: api.get(web)["status"].get("readyReplicas"))
    ready = kdoctor("why", "deploy/web", "-n", "shop")
    assert (ready.code, "not ready" in ready.text) == (0, False)

    change_pods(api, web, containers=[main | {"resources": {"requests": {"memory": "1Ti"}}}])
    workloads.unschedulable(web)
    until(lambda: api.get(web)["status"]["replicas"] == 2, "the new pod to be counted")
    stuck = kdoctor("why", "deploy/web", "-n", "shop")
    assert "it requests 1024Gi of memory, and no node for it has more than 32Gi" in stuck.text
    assert "has not finished its rollout" in stuck.text
    assert (stuck.code, len(stuck.out.splitlines()) <= 24) == (1, True)


def test_workloads_that_get_no_pod_or_no_node(cluster, api, workloads, kdoctor):
    labels = {"pod-security.kubernetes.io/enforce": "baseline"}
    api.create(objects.namespace("shop", metadata={"labels": labels}))
    workloads.add_node()
    agent = api.create(objects.deployment("shop/agent", hostNetwork=True))
    picky = api.create(objects.deployment("shop/picky", nodeSelector={"disk": "ssd"}))
    claim = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    db = api.create(objects.deployment("shop/db", kind="StatefulSet", volumes=claim))
    scenes.await_condition(api, agent, "ReplicaFailure", "True")
    workloads.unschedulable(picky)
    workloads.unschedulable(db)

    assert "cannot create a pod: Pod Security forbids" in cause(kdoctor, "deploy/agent")["message"]
    assert "no node has disk=ssd" in cause(kdoctor, "deploy/picky")["message"]
    assert "PersistentVolumeClaim shop/data does not exist" in cause(kdoctor, "sts/db")["message"]

    # Its controller leaves the broken pod as it is.
    change_pods(api, db, volumes=None)
    until(lambda: api.get(db)["status"]["observedGeneration"] == 2)
    cluster.run("sh", "-c", cause(kdoctor, "sts/db")["advice"][0]["command"])
    workloads.scheduled(db)


def test_an_api_and_a_crd_that_are_not_served(api, kdoctor):
    scenes.register_api(api, "stats.acme.io", objects.client_config("ops/stats"), "ServiceNotFound")
    said = kdoctor("why", "apiservice/v1.stats.acme.io")
    assert (said.code, "its Service ops/stats is gone" in said.text) == (1, True)

    scenes.install_crd(api)
    rival = objects.crd("Gadget")
    rival["spec"]["names"]["shortNames"] = ["widgets"]
    scenes.await_condition(api, api.create(rival), "NamesAccepted", "False")
    found = kdoctor.json("why", "crd/gadgets.acme.io")
    assert (found.code, found.report["findings"][0]["code"]) == (1, "crd-names-conflict")


def test_a_pod_in_a_long_grace_period(api, workloads, kdoctor):
    workloads.add_node()
    spec = {"nodeName": "node-1", "terminationGracePeriodSeconds": 3600}
    pod = workloads.set_running(api.create(objects.pod("default/web", spec)))
    api.delete(pod)
    end = api.get(pod)["metadata"]["deletionTimestamp"]
    found = kdoctor.json("why", "pod/web", "--stuck-after", "0s").finding(code="pod-stopping")
    assert (found["severity"], found["details"]["graceEnds"]) == ("info", end)
    assert f"{end[11:16]} UTC" in found["message"]
    assert "does not stop it sooner" in found["advice"][0]["summary"]
    workloads.stop_deleted_pods()


def test_a_job_past_its_deadline_says_so(api, workloads, kdoctor):
    scenes.ensure_namespace(api, "shop")
    template = {"spec": objects.pod_spec(restartPolicy="Never")}
    spec = {"activeDeadlineSeconds": 1, "template": template}
    job = api.create(objects.manifest("batch/v1", "Job", "shop/late", spec=spec))
    scenes.await_condition(api, job, "Failed", "True")
    until(lambda: not api.inventory(["/api/v1/pods"]), "its pod to be deleted")
    assert "active longer than specified deadline" in cause(kdoctor, "job/late")["message"]
