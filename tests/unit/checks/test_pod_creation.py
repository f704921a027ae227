"""What is said of a pod that the server refuses."""

from kdoctor.facts.workloads.pod_creation import explained
from kdoctor.model.refs import ObjectRef
from kdoctor.model.refusal import classify
from tests.lab.fake_cluster import FakeCluster, options_of


def test_each_rule_of_pod_security_is_named_however_long_its_details():
    rules = ("runAsNonRoot != true", "unrestricted capabilities", "seccompProfile")
    details = " (pod or container must set" + " this and that" * 10 + ")"
    said = 'violates PodSecurity "restricted:latest": ' + ", ".join(e + details for e in rules)
    ref = ObjectRef("apps", "Deployment", "shop", "web")
    cause = explained(FakeCluster().open(options_of()), ref, said, classify(said))
    assert ", ".join(rules) in cause.says
    assert cause.evidence == (said,)
