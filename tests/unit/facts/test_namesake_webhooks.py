"""A denial names a webhook, and two configurations may each have one of that name."""

import pytest

from kdoctor.model.queries import Answer, DryRun
from kdoctor.model.refusal import DryRunResult
from tests.lab import fake_cluster, objects


class Denying(fake_cluster.FakeCluster):
    def _answer(self, query):
        if isinstance(query, DryRun):
            said = 'admission webhook "x.acme.io" denied the request: it is precious'
            return Answer(DryRunResult("refused", said, 400))
        return super()._answer(query)


def configuration(name, stage="Validating", **fields):
    hook = objects.webhook("x.acme.io", {"url": "https://127.0.0.1"}, **fields)
    return objects.webhook_configuration(name, hook, stage=stage)


def refusal_with(namesake):
    widget = objects.manifest("acme.io/v1", "Widget", "shop/a", finalizers=["acme.io/cleanup"])
    source = Denying(fake_cluster.deleted(widget), namesake, configuration("guilty"))
    findings = fake_cluster.examined(source, "finalizers").findings.values()
    (finding,) = (each for each in findings if each.code == "update-refused")
    return finding


@pytest.mark.parametrize(
    "difference",
    [
        {"operations": ["CREATE"]},
        {"namespaceSelector": {"matchLabels": {"team": "bank"}}},
        {"objectSelector": {"matchLabels": {"team": "bank"}}},
    ],
)
def test_one_that_was_not_called_is_not_blamed(difference):
    finding = refusal_with(configuration("blameless", **difference))
    assert finding.fix.operation.target.name == "guilty"
    assert "blameless" not in finding.message


def test_a_validating_one_is_likelier_than_a_mutating_one():
    finding = refusal_with(configuration("blameless", "Mutating"))
    assert finding.fix.operation.target.name == "guilty"
    assert "blameless or ValidatingWebhookConfiguration guilty" in finding.message


def test_two_that_are_alike_are_both_named_and_neither_is_exempted():
    finding = refusal_with(configuration("blameless"))
    assert "blameless or ValidatingWebhookConfiguration guilty" in finding.message
    assert finding.fix is None
