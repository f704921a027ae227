"""Lets Argo CD follow a repository, and reads what it applied."""

from tests.conformance.drivers.argocd import DOMAIN, ArgoCd
from tests.conformance.merges.cluster import last_applied
from tests.conformance.stage import is_terminating, title

_REFRESH = f"{DOMAIN}/refresh"


def _last(app):
    return app.get("status", {}).get("operationState", {})


def _refusal(app):
    status = app.get("status", {})
    errors = [each["message"] for each in status.get("conditions", ()) if "Error" in each["type"]]
    has_failed = _last(app).get("phase") in ("Failed", "Error")
    if has_failed and status["sync"]["status"] != "Synced":
        errors.append(_last(app)["message"])
    return " ".join(errors)


def _is_due(app):
    """An automated sync tries each revision of the sources once."""
    sync, tried = app["status"]["sync"], _last(app).get("syncResult", {})
    now = sync | sync["comparedTo"]
    keys = ("revisions", "sources") if "sources" in app["spec"] else ("revision", "source")
    prunes = app["spec"]["syncPolicy"]["automated"].get("prune")
    return any(_brief(now.get(key)) != _brief(tried.get(key)) for key in keys) and any(
        each.get("status") == "OutOfSync" and (prunes or not each.get("requiresPruning"))
        for each in app["status"].get("resources", ())
    )


def _is_at_rest(app):
    if is_terminating(app) or "operation" in app or "sync" not in app.get("status", {}):
        return False
    if _REFRESH in app["metadata"].get("annotations", {}) or _last(app).get("phase") == "Running":
        return False
    return _refusal(app) or not _is_due(app)


class Argo:
    def __init__(self, cluster):
        self._cluster = cluster

    def follow(self):
        self._ask(self._all(), {"metadata": {"annotations": {_REFRESH: "normal"}}})
        # By default it would try a failed sync again, but after longer and longer pauses.
        failed = [each for each in self._all() if _refusal(each)]
        self._ask(failed, {"operation": {"sync": {"prune": True}}})
        self._ask(failed, {"metadata": {"annotations": {_REFRESH: "normal"}}})

    def refusals(self):
        return {_name(each): _refusal(each) for each in self._all() if _refusal(each)}

    def applied(self, live):
        return {
            _name(app): [
                last_applied(live[title({"kind": each["kind"], "metadata": each})])
                for each in app["status"].get("resources", ())
                if not each.get("requiresPruning")
            ]
            for app in self._all()
        }

    def _all(self):
        return self._cluster.listed(ArgoCd.api_version, ArgoCd.kind)

    def _ask(self, apps, change):
        for each in apps:
            self._cluster.ask(each, change)
        self._cluster.wait(self._busy)

    def _busy(self):
        apps = self._all()
        return [title(each) for each in apps if not _is_at_rest(each) or _lags(each)]


def _lags(app):
    """It has not yet compared the sources that its parent has just given it."""
    compared = app["status"]["sync"].get("comparedTo", {})
    key = "sources" if "sources" in app["spec"] else "source"
    return _brief(compared.get(key)) != _brief(app["spec"][key])


def _brief(value):
    """Without what Argo CD leaves out when it writes."""
    if isinstance(value, list):
        return [_brief(each) for each in value]
    if isinstance(value, dict):
        return {key: brief for key, each in value.items() if (brief := _brief(each))}
    return value


def _name(app):
    return f"application/{app['metadata']['namespace']}/{app['metadata']['name']}"
