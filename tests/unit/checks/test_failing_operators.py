import json
from functools import partial

import pytest

from kdoctor.model.redaction import hiding
from kdoctor.model.refs import ObjectRef
from kdoctor.model.secret_values import SecretValues
from tests.lab import objects, operator_pods
from tests.lab.fake_cluster import NOW, FakeCluster, ago, deleted, report, with_uid
from tests.lab.operator_pods import WATCHING, WIDGETS, denial, failed_watch, operator_objects

container = partial(operator_pods.container, now=NOW)
GADGETS = objects.rule(["acme.io"], ["gadgets"], WATCHING)
NO_GADGETS = 'no matches for kind "Gadget" in version "acme.io/v1"'
NO_SECRETS = failed_watch(denial("list", "secrets"))
GAVE_UP = "ERROR problem running manager: failed to wait for gadget caches to sync"


def scene(logs, *statuses, rules=(WIDGETS, GADGETS), more=()):
    statuses = statuses or (container(),)
    role, binding, deployment, pod = operator_objects(statuses, rules)
    deployment["status"] = {"readyReplicas": int(all(each["ready"] for each in statuses))}
    pod |= {"status": operator_pods.pod_status(*statuses), "logs": logs}
    return [role, binding, deployment, pod, objects.widget("shop/other"), *more]


def found(*args, check="controllers", **more):
    return report(FakeCluster(*scene(*args, **more)), check).findings


@pytest.mark.parametrize(
    ("logs", "statuses", "code", "says"),
    [
        ({"main": NO_SECRETS}, [], "controller-forbidden", "may not list secrets"),
        ({"main": failed_watch(NO_GADGETS)}, [], "controller-api-missing", "CRD gadgets.acme.io"),
        (
            {"main": "WARNING Unresolved resources: gadgets.v1.acme.io\n" * 2},
            [],
            "controller-api-missing",
            "CRD gadgets.acme.io",
        ),
        (
            {"main previous": failed_watch(NO_GADGETS) + GAVE_UP},
            [container(restarts=1)],
            "controller-api-missing",
            "keeps restarting, since it needs the CRD gadgets.acme.io",
        ),
        (
            {"main previous": failed_watch(NO_GADGETS) + "FATAL invalid duration 5x"},
            [container(crashing=True)],
            "controller-crashing",
            'crashes with "invalid duration 5x"',
        ),
        (
            {"main": failed_watch(NO_GADGETS), "proxy previous": "ERROR connection refused"},
            [container(), container("proxy", crashing=True, exitCode=143)],
            "controller-api-missing",
            "CRD gadgets.acme.io",
        ),
        (
            {"main previous": NO_SECRETS},
            [container(crashing=True, reason="OOMKilled")],
            "controller-crashing",
            "crashes with OOMKilled",
        ),
        (
            {"main previous": "panic: nil map"},
            [container(restarts=7)],
            "controller-crashing",
            'keeps restarting with "panic: nil map"',
        ),
        (
            {"main previous": "FATAL failed to list *v1.Pod: i/o timeout"},
            [container(restarts=7)],
            "controller-crashing",
            "i/o timeout",
        ),
        (
            {"main previous": f"ERROR unable to start: {NO_GADGETS}"},
            [container(crashing=True)],
            "controller-api-missing",
            "CRD gadgets.acme.io",
        ),
    ],
)
def test_the_headline_is_the_cause(logs, statuses, code, says):
    [finding] = found(logs, *statuses)
    assert finding.code == code
    assert says in finding.message


@pytest.mark.parametrize(
    ("logs", "statuses"),
    [
        ({"main": failed_watch(denial("list", "widgets", "acme.io"))}, []),
        ({"main": failed_watch(NO_GADGETS.replace("Gadget", "Widget"))}, []),
        ({"main": f"ERROR {NO_GADGETS.replace('acme', 'theirs')}\nINFO started"}, []),
        ({"main": f"WARN skipping the controller: {NO_GADGETS}\n" * 3}, []),
        ({"main": f"{ago(hours=2)} {NO_SECRETS}"}, []),
        ({"main": failed_watch(denial("create", "events"))}, []),
        ({"main": failed_watch(denial("list", "secrets", account="shop:tenant"))}, []),
        ({"main": "ERROR [shop/other] size must be a number\n" * 9}, []),
        ({"main": f"ERROR [shop/other] {NO_GADGETS.replace('acme', 'theirs')}\n" * 9}, []),
        ({"main": failed_watch("failed to list *v1.PartialObjectMetadata: Not Found")}, []),
        ({"main previous": "panic: once"}, [container(restarts=1)]),
        ({"main previous": "panic: at first"}, [container(restarts=5, ran=2, up=900)]),
        ({"main previous": "panic: rarely"}, [container(restarts=9, ran=86400)]),
        (
            {"main previous": f"FATAL {denial('list', 'widgets', 'acme.io')}"},
            [container(restarts=5)],
        ),
    ],
    ids=[
        *("the right is back", "the CRD is back", "an optional type", "it does without"),
        *("long ago", "Events", "a tenant's account", "one bad object"),
        *(
            "a type in a user's manifest",
            "no kind at all",
            "one restart",
            "it has recovered",
            "rare restarts",
            "what it died of is mended",
        ),
    ],
)
def test_an_operator_that_works_raises_nothing(logs, statuses):
    assert found(logs, *statuses) == ()


def test_an_evicted_pod_is_no_fault_of_an_operator_that_is_scaled_to_zero():
    role, binding, deployment, pod, _ = scene({})
    deployment["spec"]["replicas"], deployment["status"] = 0, {}
    pod["status"] = {"phase": "Failed", "reason": "Evicted"}
    assert report(FakeCluster(role, binding, deployment, pod), "controllers").findings == ()


@pytest.mark.parametrize(
    ("verb", "home", "kind"),
    [
        ("list", "shop", "rolebinding"),
        ("list", None, "clusterrolebinding"),
        ("update", "shop", "clusterrolebinding"),
    ],
)
def test_a_role_is_bound_again_only_where_the_operator_watches(verb, home, kind):
    role, _, *rest = scene({"main": failed_watch(denial(verb, "widgets", "acme.io", home))})
    [finding] = report(FakeCluster(role, *rest), "controllers").findings
    assert finding.fix.command.startswith(f"kubectl create {kind} acme-operator --clusterrole=")
    assert finding.fix.command.endswith("-n shop") == (kind == "rolebinding")


def test_a_rule_for_other_names_does_not_count():
    named = objects.rule([""], ["secrets"]) | {"resourceNames": ["tls"]}
    [finding] = found({"main": NO_SECRETS}, rules=(WIDGETS, GADGETS, named))
    rule = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list", "watch"]}
    assert finding.details["rules"] == [rule]


def test_a_role_that_is_gone_is_named():
    _, *rest = scene({"main": failed_watch(denial("list", "widgets", "acme.io"))})
    established = {"conditions": [{"type": "Established", "status": "True"}]}
    crd = objects.crd() | {"status": established}
    [finding] = report(FakeCluster(*rest, crd), "controllers").findings
    assert "its ClusterRole acme-operator is gone" in finding.message


def stuck(**fields):
    return deleted(objects.widget("shop/a", finalizers=["acme.io/cleanup"], **fields), minutes=30)


def held(log, widget, *rules):
    [finding] = found({"main": log}, rules=[WIDGETS, *rules], more=[widget], check="finalizers")
    return finding


def test_evidence_from_before_the_deletion_never_leads():
    old = {"type": "Ready", "status": "False", "message": "provisioning failed"}
    widget = stuck(status={"conditions": [old | {"lastTransitionTime": ago(hours=5)}]})
    finding = held(f"{ago(hours=1)} ERROR [shop/a] out of quota", widget)
    assert "held by acme.io/cleanup" in finding.message
    assert any("provisioning failed" in each for each in finding.evidence)
    assert "out of quota" not in repr(finding)


@pytest.mark.parametrize(
    "fields",
    [
        {
            "metadata": {
                "annotations": {"x.org/delete": '{"retries": 3, "message": "it is in use"}'}
            }
        },
        {"metadata": {"annotations": {"x.org/last-error": "cannot delete: it is in use"}}},
        {"status": {"x": {"progress": {"delete": {"failure": True, "message": "it is in use"}}}}},
    ],
)
def test_an_error_that_a_framework_keeps_on_the_object_counts(fields):
    assert "it is in use" in held("", stuck(**fields)).message


def test_a_copy_of_the_object_in_an_annotation_is_not_quoted():
    copy = {"x.org/last-handled": '{"spec": {"message": "failed hunter2"}}', "x.org/note": "error"}
    assert "annotation" not in repr(held("", stuck(metadata={"annotations": copy})))


def test_one_warning_is_enough_if_it_has_nothing_else_to_control():
    log = f"{ago(days=3)} WARNING Unresolved resources: Selector(group='acme.io', name='gadgets')"
    [finding] = found({"main": log}, rules=[GADGETS])
    assert finding.details["crds"] == ["gadgets.acme.io"]


def test_a_second_role_that_has_lost_its_binding_is_a_sign_and_the_cure():
    second = objects.cluster_role("acme-operator-rw", objects.rule([""], ["secrets"]))
    [finding] = found({"main": NO_SECRETS}, rules=[WIDGETS], more=[second])
    assert "--clusterrole=acme-operator-rw" in finding.fix.command


@pytest.mark.parametrize("name", ["acme-extras", "acme-operator-sprocket-editor"])
def test_a_lacking_rule_is_not_cured_with_a_role_that_was_never_its_own(name):
    other = objects.cluster_role(name, objects.rule(["acme.io"], verbs=["*"]))
    log = failed_watch(denial("list", "sprockets", "acme.io"))
    [finding] = found({"main": log}, more=[other])
    assert "--resource=sprockets.acme.io" in finding.fix.command


def test_a_denial_to_an_account_that_it_impersonates_names_that_account():
    refusal = denial("delete", "configmaps", namespace="shop", account="shop:deployer")
    acting = objects.rule([""], ["serviceaccounts"], ["impersonate"])
    finding = held(f"ERROR [shop/a] {refusal}", stuck(), acting)
    assert "acts as shop/deployer, which may not delete configmaps in shop" in finding.message
    assert "kubectl create" not in repr(finding)
    assert "acts as" not in held(f"ERROR [shop/a] {refusal}", stuck()).message


@pytest.mark.parametrize(
    ("right", "is_granted"),
    [
        (("list", "ingresses", "networking.k8s.io"), True),
        (("create", "sprockets", "acme.io"), True),
        (("update", "leases", "coordination.k8s.io", "ops"), True),
        (("update", "leases", "coordination.k8s.io", "kube-system"), False),
        (("list", "secrets"), False),
        (("get", "nodes/proxy"), False),
        (("create", "pods"), False),
        (("escalate", "clusterroles", "rbac.authorization.k8s.io"), False),
        (("create", "kustomizations", "flux.io"), False),
    ],
)
def test_a_log_that_quotes_a_user_gets_no_command_for_a_dangerous_right(right, is_granted):
    anothers = objects.cluster_role("deployer", objects.rule(["flux.io"], ["*"], ["*"]))
    log = f"ERROR [shop/other] bad size: {denial(*right)}\n" * 2
    [finding] = found({"main": log}, more=[anothers])
    assert finding.details["rules"][0]["resources"] == [right[1]]
    assert ("kubectl create" in repr(finding)) == is_granted


@pytest.mark.parametrize("is_built_in", [True, False])
def test_an_account_that_is_named_like_anothers_role_is_not_bound_to_it(is_built_in):
    role, _, *rest = scene({"main": NO_SECRETS})
    role["rules"] = [objects.rule(["*"], ["*"], ["*"])]
    role["metadata"]["labels"] = {"kubernetes.io/bootstrapping": "x"} if is_built_in else {}
    others = [] if is_built_in else [objects.binding("acme-operator", "ci/runner", "theirs")]
    own = objects.cluster_role("own", GADGETS), objects.binding("own", "ops/acme-operator")
    [finding] = report(FakeCluster(role, *rest, *others, *own), "controllers").findings
    assert "kubectl create" not in repr(finding)


def test_a_watch_that_fails_with_unknown_is_held_against_rbac():
    log = {"main": "ERROR Failed to watch *v1.Job: unknown (get jobs.batch)"}
    [finding] = found(log, rules=[WIDGETS, GADGETS, objects.rule(["batch"], ["jobs"], ["list"])])
    assert "may not watch jobs.batch" in finding.message
    assert found(log, rules=[WIDGETS, GADGETS, objects.rule(["batch"], ["jobs"], WATCHING)]) == ()


@pytest.mark.parametrize("finalizer", ["kopf.zalando.org/KopfFinalizerMarker", "other.org/hold"])
def test_the_log_tells_a_controller_that_may_no_longer_write(finalizer):
    reading = objects.rule(["acme.io"], ["widgets"], ["list", "watch"])
    log = f"ERROR [shop/a] will retry: {denial('patch', 'widgets', 'acme.io', 'shop')}"
    widget = deleted(objects.widget("shop/a", finalizers=[finalizer]))
    *_, finding = found({"main": log}, rules=[reading], more=[widget], check="finalizers")
    assert finding.code == "finalizer-controller-running"
    assert "may not patch widgets.acme.io" in finding.message


def test_restarts_for_what_a_sibling_lacked_are_over_once_that_is_there():
    logs = {"main": failed_watch(NO_GADGETS.replace("Gadget", "Widget"))}
    logs["proxy previous"] = "ERROR connection refused\n" * 2
    assert found(logs, container(), container("proxy", restarts=4)) == ()


def test_why_quotes_the_log_about_an_object_that_has_no_status():
    log = "ERROR [shop/other] cannot create its bucket: the quota is used up"
    assert "the quota is used up" in why(*scene({"main": log}, rules=[WIDGETS])).message


def why(*manifests):
    """About the last of them, which is a Widget."""
    meta = manifests[-1]["metadata"]
    cluster = FakeCluster(*manifests)
    subject = ObjectRef("acme.io", "Widget", meta["namespace"], meta["name"], meta["uid"])
    findings = report(cluster, "controllers", subject=subject).findings
    return next(each for each in findings if each.code == "not-ready")


def test_a_right_that_has_been_lacking_since_the_install_needs_no_other_sign():
    [finding] = found({"main": NO_SECRETS}, rules=[WIDGETS])
    assert "may not list secrets" in finding.message


def test_one_denial_counts_if_it_is_about_an_object():
    refusal = denial("create", "deployments", "apps", "shop")
    [finding] = found({"main": f"ERROR error syncing 'shop/other': {refusal}"})
    assert "may not create deployments.apps in shop" in finding.message
    assert found({"main": f"ERROR {refusal}\nINFO started"}) == ()


def test_one_warning_is_enough_for_a_type_of_its_only_group():
    log = f"{ago(days=3)} WARNING Unresolved resources: Selector(group='acme.io', name='gadgets')"
    [finding] = found({"main": log})
    assert finding.details["crds"] == ["gadgets.acme.io"]
    routes = objects.rule(["theirs.io"], ["routes"], WATCHING)
    log = log.replace("acme", "theirs").replace("gadgets", "routes")
    assert found({"main": log}, rules=[WIDGETS, routes]) == ()


def test_the_rule_for_a_lease_is_all_that_an_election_needs():
    log = f"ERROR {denial('get', 'leases', 'coordination.k8s.io', 'ops')}\n" * 2
    [finding] = found({"main": log})
    assert "--verb=get,create,update " in finding.fix.command
    elsewhere = log.replace('namespace "ops"', 'namespace "kube-system"')
    [finding] = found({"main": elsewhere}, more=[objects.namespace("kube-system")])
    assert "--verb=get " in finding.fix.command


def unready(message, status="False", kind="Ready"):
    condition = {"type": kind, "status": status, "message": message}
    return objects.widget("shop/a", status={"conditions": [condition]})


@pytest.mark.parametrize(
    ("error", "status", "age", "is_reported"),
    [
        ('secrets "login" not found', "False", 60, True),
        ("dial tcp 10.0.0.1:443: connect: connection refused", "False", 60, True),
        ('secrets "login" not found', "True", 60, False),
        ('secrets "login" not found', "False", 5, False),
        ("size must be positive", "False", 60, False),
        ("the portal's address is not set", "False", 60, True),
    ],
    ids=["a Secret", "a backend", "just cured", "just installed", "its own mistake", "any other"],
)
@pytest.mark.parametrize(
    "line",
    ["ERROR [shop/a] {}", "level=error name=a namespace=shop msg={!j}"],
    ids=["path", "keys"],
)
def test_an_object_that_it_keeps_failing_at(line, error, status, age, is_reported):
    line = line.replace("{!j}", json.dumps(error)).replace("{}", error)
    log = f"ERROR [shop/a] i/o timeout\n{line}\n"
    widget = unready(error, status)
    widget["metadata"]["creationTimestamp"] = ago(seconds=age)
    messages = [e.message for e in found({"main": log}, more=[widget]) if e.severity == "warning"]
    assert len(messages) == is_reported
    assert all("keeps failing at Widget shop/a" in each and error in each for each in messages)


def test_a_crash_names_the_variable_whose_value_is_hidden():
    env = [{"name": "TIMEOUT", "value": "30 seconds"}, {"name": "REGION", "value": "north-1"}]
    with hiding(SecretValues([{"containers": [{"env": env}]}])):
        [finding] = found({"main previous": "FATAL bad int: 30 seconds"}, container(crashing=True))
    assert finding.message.endswith(
        '"bad int: <redacted>", which quotes the value of its variable TIMEOUT.'
    )


@pytest.mark.parametrize("about", ["", "[shop/other] "])
def test_why_finds_the_operator_that_has_lost_its_binding(about):
    log = f"ERROR {about}will retry: {denial('list', 'widgets', 'acme.io')}"
    role, _, *rest = scene({"main": log}, rules=[WIDGETS])
    assert "is not bound to ClusterRole acme-operator" in why(role, *rest).message


def test_a_time_limit_in_a_note_of_progress_is_no_failure():
    widget = unready("Fetching with a timeout of 30s", "True", "Reconciling")
    widget["status"]["conditions"].append({"type": "Ready", "status": "Unknown"})
    finding = why(*scene({"main": "ERROR [shop/a] connection refused"}, more=[widget]))
    assert "connection refused" in finding.message


def test_the_headers_of_an_answer_are_not_quoted():
    status = json.dumps({"kind": "Status", "message": 'secrets "db" not found', "code": 404})
    error = f"(404)\nHTTP response headers: {{'Audit-Id': '1'}}\nHTTP response body: {status}\n"
    notes = {"x.org/create": json.dumps({"retries": 3, "message": error})}
    finding = why(*scene({}, more=[objects.widget("shop/a", metadata={"annotations": notes})]))
    assert finding.message.endswith('says "(404): secrets "db" not found".')


@pytest.mark.parametrize("account", ["acme-operator", "another"])
def test_a_token_that_is_refused_leads_to_the_account_that_has_gone(account):
    there = objects.manifest("v1", "ServiceAccount", f"ops/{account}")
    logs = {"main previous": "FATAL failed to get server groups: Unauthorized"}
    [finding] = found(logs, container(crashing=True), more=[there])
    is_blamed = "ServiceAccount ops/acme-operator does not exist" in finding.message
    assert is_blamed == (account == "another")


@pytest.mark.parametrize(
    ("line", "severity"),
    [
        (f"ERROR listing: {denial('list', 'namespaces')}\n", "warning"),
        (failed_watch(denial("list", "namespaces")), "error"),
        (f"ERROR [shop/other] {denial('get', 'namespaces')}\n", "error"),
        (f"ERROR {denial('create', 'services')}\n", "error"),
        (f"WARN {denial('list', 'nodes')}\n", "info"),
        (f"{ago(minutes=3)} ERROR {denial('get', 'versions', 'theirs.io')}\n", "info"),
        (f"{ago(minutes=3)} ERROR {denial('list', 'sprockets', 'acme.io')}\n", "error"),
    ],
    ids=["a look", "a watch", "for an object", "a write", "a warning", "at its start", "its own"],
)
def test_a_denial_is_an_error_where_it_hurts(line, severity):
    assert [each.severity for each in found({"main": line * 2})] == [severity]


@pytest.mark.parametrize(("minutes", "severity"), [(1, "warning"), (60, "error")])
def test_the_secret_of_a_new_operator_may_be_on_its_way(minutes, severity):
    waiting = {"ready": False, "state": {"waiting": {"reason": "CreateContainerConfigError"}}}
    _, _, deployment, pod, *_ = there = scene({}, container() | waiting)
    deployment["metadata"]["creationTimestamp"] = ago(minutes=minutes)
    pod["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "tls"}}]
    [finding] = report(FakeCluster(*there, objects.secret("ops/other")), "controllers").findings
    assert "Secret ops/tls does not exist" in finding.message
    assert finding.severity == severity


@pytest.mark.parametrize(("up", "code", "findings"), [(60, 1, 1), (5, 1, 0), (60, 137, 0)])
def test_one_crash_counts_if_it_does_not_get_ready_again(up, code, findings):
    status = container(restarts=1, up=up, exitCode=code) | {"ready": False}
    messages = [each.message for each in found({"main previous": "FATAL no broker"}, status)]
    assert sum('crashes with "no broker"' in each for each in messages) == findings


def test_no_right_is_granted_in_a_namespace_that_does_not_exist():
    (finding,) = found({"main": failed_watch(denial("list", "pods", namespace="typo"))})
    assert "may not list pods in typo, a namespace that does not exist" in finding.message
    assert finding.fix.summary.startswith("Correct the setting") and not finding.fix.command


def at(error, *seconds_ago):
    return "".join(f"{ago(seconds=each)} ERROR {error}\n" for each in seconds_ago)


BACKING_OFF = (130, 120, 100, 60)
REFUSED = 'jobs.batch "a" is forbidden: exceeded quota: small'


@pytest.mark.parametrize(
    ("log", "dependent_age", "severity"),
    [
        (at("[shop/a] no portal", *BACKING_OFF), None, "warning"),
        (at("[shop/a] no portal", *BACKING_OFF), 900, "warning"),
        (at("[shop/a] no portal", *BACKING_OFF), 20, None),
        (at("[shop/a] no portal", 330, 320, 300), None, None),
        (at(f"[shop/a] {REFUSED}", 200), 900, "warning"),
        (at(f"[shop/a] {REFUSED}", 200), 100, None),
        (at(f"[shop/a] {REFUSED}", 2000), None, None),
        (at("[shop/a] the profile gpu is unknown", 200), None, "warning"),
        (at("[shop/a] the profile gpu is unknown", 2), None, None),
        (at('[shop/a] jobs.batch "a" already exists', 200), 200, None),
        (at("[shop/a] will retry: no luck", 200), None, None),
        (at("[shop/a] connection refused", 200), None, None),
        (at("[shop/a] the object has been modified", *BACKING_OFF), None, None),
        (at("[shop/gone] no portal", *BACKING_OFF), None, None),
        (at("[shop/a] size must be positive", *BACKING_OFF), None, "info"),
        (at("[shop/a] invalid token", *BACKING_OFF), None, "warning"),
        (at("dial db:5432: connection refused", *BACKING_OFF), None, "warning"),
        (at("dial db:5432: connection refused", 80, 70, 60, 50), None, None),
        (at("dial db:5432: connection refused", 3, 2, 1), None, None),
        (at("traces export: connection refused", *BACKING_OFF), None, None),
        (at("http: TLS handshake error: EOF", *BACKING_OFF), None, None),
    ],
)
def test_an_error_counts_while_nothing_shows_a_success(log, dependent_age, severity):
    widget = with_uid(objects.widget("shop/a", metadata={"creationTimestamp": ago(hours=1)}))
    more = [widget]
    if dependent_age:
        owner = {"apiVersion": "acme.io/v1", "kind": "Widget", "name": "a"}
        owners = [owner | {"uid": widget["metadata"]["uid"]}]
        meta = {"ownerReferences": owners, "creationTimestamp": ago(seconds=dependent_age)}
        more.append(objects.manifest("batch/v1", "Job", "shop/a", metadata=meta))
    findings = found({"main": log}, more=more)
    assert [each.severity for each in findings] == ([severity] if severity else [])
    assert all(log.split(" ERROR ")[-1].strip() in each.message for each in findings)


@pytest.mark.parametrize(("minutes", "severity"), [(3, "info"), (60, "warning")])
def test_an_object_that_waits_is_given_time(minutes, severity):
    widget = objects.widget("shop/a", metadata={"creationTimestamp": ago(minutes=minutes)})
    [finding] = found({"main": at("[shop/a] its disk is not ready", *BACKING_OFF)}, more=[widget])
    assert finding.severity == severity


def test_a_denial_that_it_lives_with_hides_nothing():
    log = f"WARN {denial('list', 'nodes')}\n" * 2 + at("[shop/a] no portal", *BACKING_OFF)
    [finding] = found({"main": log}, more=[unready("no portal")])
    assert (finding.severity, finding.code) == ("warning", "controller-failing")


def test_a_timeout_gives_way_to_the_connection_that_still_fails():
    tries = "WARN Connection to broker:9092 could not be established\n" * 3
    logs = {"main": tries, "main previous": f"{tries}FATAL timed out waiting for a node"}
    [finding] = found(logs, container(restarts=1, up=5, exitCode=1) | {"ready": False})
    assert 'a timeout, after it logged "Connection to broker:9092' in finding.message
    assert 'at last, it logged "timed out waiting for a node"' in finding.evidence


def test_one_that_has_given_up_without_exiting_needs_a_restart_too():
    [finding] = found({"main": f"FATAL {denial('list', 'sprockets', 'acme.io')}\n" * 2})
    grant, restart = (each.command for each in finding.advice)
    assert "--resource=sprockets.acme.io" in grant
    assert restart == "kubectl rollout restart deployment/acme-operator -n ops"


def test_a_foreground_deletion_names_the_finalizer_below_it():
    widget = with_uid(deleted(objects.widget("shop/a", finalizers=["foregroundDeletion"])))
    owner = {"apiVersion": "acme.io/v1", "kind": "Widget", "name": "a", "blockOwnerDeletion": True}
    owners = [owner | {"uid": widget["metadata"]["uid"]}]
    meta = {"ownerReferences": owners, "finalizers": ["backup.example.com/hold"]}
    job = deleted(objects.manifest("batch/v1", "Job", "shop/a", metadata=meta))
    findings = found({}, more=[widget, job], check="finalizers")
    [message] = (each.message for each in findings if each.object.kind == "Widget")
    assert "must be deleted first, and it is held by backup.example.com/hold" in message


@pytest.mark.parametrize(("last", "findings"), [("Warning", 1), ("Normal", 0)])
def test_its_latest_event_confirms_an_error_after_some_of_the_work(last, findings):
    widget = with_uid(objects.widget("shop/a", metadata={"creationTimestamp": ago(seconds=90)}))
    ref = {"apiVersion": "acme.io/v1", "kind": "Widget", "name": "a"}
    ref["uid"] = widget["metadata"]["uid"]
    meta = {"ownerReferences": [ref], "creationTimestamp": ago(seconds=90)}
    about = {"involvedObject": ref | {"namespace": "shop"}, "lastTimestamp": ago(seconds=90)}
    more = [
        widget,
        objects.manifest("batch/v1", "Job", "shop/a", metadata=meta),
        objects.manifest("v1", "Event", "shop/1", type="Warning", message="taken", **about),
        objects.manifest("v1", "Event", "shop/2", type=last, message="later", **about),
    ]
    assert len(found({"main": at("[shop/a] the name is taken", 90)}, more=more)) == findings


def test_a_bare_key_is_quoted_with_its_exception():
    log = (
        "ERROR [shop/a] Handler failed: 'region'\nTraceback (most recent call last):\n"
        """  File "op.py", line 3, in create\nKeyError: 'region'\n"""
    )
    finding = why(*scene({"main": log}, more=[unready("'region'")]))
    assert "Handler failed: KeyError: 'region'" in finding.message


@pytest.mark.parametrize(("minutes", "findings"), [(5, 1), (60, 0)], ids=["new", "from before"])
def test_a_stopped_operator_counts_once_something_new_waits_for_it(minutes, findings):
    role, binding, deployment, _ = operator_objects([container()], [WIDGETS])
    deployment["spec"]["replicas"] = 0
    deployment["metadata"]["managedFields"] = [{"manager": "kubectl", "time": ago(minutes=10)}]
    widget = objects.widget("shop/a", metadata={"creationTimestamp": ago(minutes=minutes)})
    cluster = FakeCluster(role, binding, deployment, widget)
    says = "Deployment ops/acme-operator is scaled to zero, so nothing has looked at Widget shop/a."
    assert [each.message for each in report(cluster, "controllers").findings] == [says] * findings


@pytest.mark.parametrize(("ready", "findings"), [("Unknown", 1), ("True", 0)])
def test_a_new_attempt_of_flux_does_not_hide_its_failures(ready, findings):
    group, conditions = "kustomize.toolkit.fluxcd.io", [{"type": "Ready", "status": ready}]
    it = objects.manifest(
        f"{group}/v1", "Kustomization", "shop/a", status={"conditions": conditions}
    )
    log = at('[shop/a] secrets "vars" not found', *BACKING_OFF)
    rules = [objects.rule([group], ["kustomizations"], ["*"])]
    messages = [each.message for each in found({"main": log}, rules=rules, more=[it])]
    assert len(messages) == findings
    assert all("is being tried again" in each and '"vars" not found' in each for each in messages)
