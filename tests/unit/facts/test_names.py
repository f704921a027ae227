import pytest

from kdoctor.facts.objects.names import product_label


@pytest.mark.parametrize(
    ("group", "product"),
    [
        ("redis.io", "redis"),
        ("acme.cert-manager.io", "cert-manager"),
        ("kueue.x-k8s.io", "kueue"),
        ("postgres-operator.example.com", "postgres-operator"),
        ("api.io", "api.io"),
    ],
)
def test_a_product_is_spelled_as_in_its_group(group, product):
    assert product_label(group) == product
