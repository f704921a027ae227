"""Several releases in one stream, as helmfile prints them, and then their upgrades."""

import pytest

from tests.lab import charts, objects
from tests.lab.charts import OF_THE_RELEASE, chart

SETTINGS = objects.config_map("{{ .Release.Name }}", metadata=OF_THE_RELEASE)
DATA = objects.claim("data")


class Releases:
    """Each is given as its name, its namespace and its chart."""

    def __init__(self, cluster, kdoctor):
        self._cluster, self._kdoctor = cluster, kdoctor

    def upgrade(self, *releases):
        for name, namespace, folder in releases:
            charts.install(self._cluster, folder, name=name, namespace=namespace)

    def check(self, *releases, flags=(), how=("template",)):
        parts = (self._cluster.run("helm", *how, n, c, "-n", home) for n, home, c in releases)
        stream = "".join(each.stdout for each in parts)
        return self._kdoctor.json("check", "manifests", "-f", "-", *flags, stdin=stream)


@pytest.fixture
def releases(cluster, kdoctor):
    return Releases(cluster, kdoctor)


def errors(found):
    return {(e["code"], e["object"]["namespace"], e["object"]["name"]) for e in found.alarms}


@pytest.mark.parametrize("second_chart", ["web", "db"])
def test_each_is_judged_in_its_own_namespace(api, releases, second_chart):
    def both(*templates):
        web, db = chart(*templates, name="web"), chart(*templates, name=second_chart)
        return ("web", "ops", web), ("db", "shop", db)

    releases.upgrade(*(old := both(SETTINGS, DATA)))
    unchanged = releases.check(*old)
    assert (unchanged.code, unchanged.findings()) == (0, [])

    new = both(SETTINGS)
    lost = {("manifest-destroys-data", home, "data") for home in ("ops", "shop")}
    assert errors(releases.check(*new)) == lost
    assert errors(releases.check(*new, flags=("-nops", "--replaces=db", "--replaces=web"))) == lost
    assert errors(releases.check(*new, how=("upgrade", "--dry-run"))) == lost
    releases.upgrade(*new)
    api.wait_gone(objects.claim("ops/data"), objects.claim("shop/data"))


def test_namesakes_in_two_namespaces_are_told_apart_by_replaces(releases):
    full, empty = chart(SETTINGS, objects.service("a"), DATA), chart(SETTINGS, objects.service("a"))
    releases.upgrade(("db", "ops", full), ("db", "shop", full))
    new = ("db", "ops", full), ("db", "shop", empty)
    assert releases.check(*new).code == 3
    found = releases.check(*new, flags=("--replaces=helm/ops/db", "--replaces=helm/shop/db"))
    assert errors(found) == {("manifest-destroys-data", "shop", "data")}


def test_objects_move_between_releases(cluster, api, releases):
    shared = objects.secret("shared")
    web, db = ("web", "ops", chart(SETTINGS, name="web")), ("db", "ops", chart(SETTINGS, name="db"))
    releases.upgrade(("web", "ops", chart(SETTINGS, shared, DATA, name="web")), db)
    uid = api.get(objects.claim("ops/data"))["metadata"]["uid"]
    taker = ("db", "ops", chart(SETTINGS, shared, DATA, name="db"))

    assert errors(releases.check(web, taker)) == {("manifest-destroys-data", "ops", "data")}
    assert ("manifest-owned-elsewhere", "ops", "shared") in errors(releases.check(taker, web))
    assert cluster.run("helm", "upgrade", "db", taker[2], "-n", "ops", check=False).returncode

    cluster.run("kubectl", "annotate", "pvc/data", "-n", "ops", "helm.sh/resource-policy=keep")
    charts.type_in(cluster, releases.check(web, taker).finding(severity="error")["fix"]["command"])
    assert releases.check(web, taker).code == 0
    releases.upgrade(web, taker)
    assert api.get(objects.claim("ops/data"))["metadata"]["uid"] == uid
