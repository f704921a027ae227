from kdoctor.facts.objects.cascade import collected_with
from tests.lab import objects
from tests.lab.fake_cluster import FakeCluster, examined, with_uid


def owned(path, *owners, **more):
    return with_uid(
        objects.widget(path, "Widget" if "/" in path else "Fleet", owners=owners, **more)
    )


def names_that_go(first, *others):
    snapshot = examined(FakeCluster(first, *others), "finalizers").snapshot
    going = [each for each in snapshot.entries if each.ref.uid == first["metadata"]["uid"]]
    return {each.metadata.name for each in (*going, *collected_with(snapshot, going))}


def test_dependents_go_at_any_depth_unless_another_owner_stays():
    root, other = owned("shop/root"), owned("shop/other")
    child = owned("shop/child", root)
    rest = other, child, owned("shop/grandchild", child), owned("shop/shared", root, other)
    assert names_that_go(root, *rest) == {"root", "child", "grandchild"}


def test_a_dependent_goes_with_the_last_of_its_owners():
    root = owned("shop/root")
    left, right = owned("shop/left", root), owned("shop/right", root)
    assert "both" in names_that_go(root, left, right, owned("shop/both", left, right))


def test_an_orphaning_owner_takes_nothing():
    root = owned("shop/root", finalizers=["orphan"])
    assert names_that_go(root, owned("shop/child", root)) == {"root"}


def test_a_namespaced_owner_takes_nothing_cluster_scoped():
    root = owned("shop/root")
    assert names_that_go(root, owned("global", root)) == {"root"}
