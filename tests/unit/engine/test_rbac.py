import yaml


def test_the_role_needs_no_cluster_and_warns_of_secrets(offline):
    printed = offline("rbac")
    role = yaml.safe_load(printed.out)
    assert (printed.code, role["metadata"]["name"]) == (0, "kdoctor")
    assert {verb for rule in role["rules"] for verb in rule["verbs"]} == {"get", "list"}
    assert "Listing Secrets is as strong as reading them" in printed.out
