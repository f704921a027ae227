"""Repairs that are killed, starved of disk, raced or reverted."""

import json
import resource
import signal
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.conftest import AT_ONCE, HARMLESS, KDOCTOR, Result
from tests.lab import fault_proxy as faults
from tests.lab import objects, scenes
from tests.lab.scenes import CLEANUP
from tests.lab.waiting import until

FIX = ("fix", "--yes", "--include-live", *HARMLESS, *AT_ONCE)
KEPT = "vault.dev/backup"
GONE = objects.client_config("kube-system/stats")
WRITERS = 32


@pytest.fixture(autouse=True)
def _every_write_has_its_backup(request, tmp_path):
    """Judged as each write arrives, before any fault has its way with it."""
    unprotected = []

    def note(sent):
        if sent.persists and sent.method != "POST" and not is_backed_up(tmp_path / "state", sent):
            unprotected.append(sent)

    if "proxy" in request.fixturenames:
        request.getfixturevalue("proxy").on_arrival = note
    yield
    assert unprotected == []


def is_backed_up(state, write):
    for journal in state.glob("runs/*/journal.jsonl"):
        for line in journal.read_text().split("\n")[:-1]:
            record = json.loads(line)
            if record["type"] == "intent" and write.path.endswith(f"/{record['object']['name']}"):
                backup = json.loads((journal.parent / record["backup"]).read_text())
                if backup["metadata"].get("uid") == record["object"]["uid"]:
                    return True
    return False


def start(cli, *arguments, largest_file=None):
    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored
        if largest_file:
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    return subprocess.Popen(
        [KDOCTOR, *arguments, "-o", "json"],
        env=cli.environment | {"PYTHONDONTWRITEBYTECODE": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=prepare,
    )


def finish(process):
    try:
        out, err = process.communicate(timeout=120)
    finally:
        process.kill()
    assert "Traceback" not in err and "Internal error" not in err, err
    return Result(process.returncode, out, err)


def stop_at(proxy, cli, command, where, sent_signal, after=0, forwarded=False):
    """Run a command, and signal it while the proxy holds one of its requests."""
    held = threading.Event()

    def hold(request):
        if forwarded:
            request.forward()
        held.set()
        faults.hang(request)

    hanging = proxy.inject(hold, where, after=after, times=1)
    process = start(cli, *command)
    try:
        until(lambda: held.is_set() or process.poll() is not None, "the request to hold")
    finally:
        process.send_signal(sent_signal)
    stopped = finish(process)
    assert held.is_set(), stopped
    # The other writes of its batch must not land in the middle of the next command.
    until(lambda: {*proxy.in_flight} <= {*hanging}, "its other requests to end")
    proxy.heal()
    return stopped


def statuses(result):
    return [step["status"] for step in result.report["steps"]]


def versions(api):
    """Leases, and what the server keeps up for itself, change all the time."""
    restless = ("/leases/", "/flowcontrol.")
    return {
        path: meta["resourceVersion"]
        for path, meta in api.inventory().items()
        if not any(word in path for word in restless)
    }


def changed(before, after):
    return {path for path in before | after if before.get(path) != after.get(path)}


def many_stuck(api, how_many):
    return [scenes.stuck_widget(api, f"default/w{number}") for number in range(how_many)]


def keep_vault_running(api):
    scenes.install_operator(api, "vault-operator", ["vault.dev", "acme.io"])


def reads_an_object(request):
    return request.method == "GET" and "/namespaces/default/widgets/" in request.path


@pytest.mark.parametrize(
    "point",
    [
        *("read", "dry run", "first write", "first write made"),
        *("last write", "last write made", "verification"),
    ],
)
def test_killed_at_any_point(api, proxy, proxied, point):
    stuck = scenes.stuck_widget(api, "default/stuck")
    live = scenes.live_widget(api, "default/live")
    registration = scenes.register_api(api, "stats.acme.io", GONE, "ServiceNotFound")
    scenes.live_widget(api, "default/bystander", finalizers=())
    before = versions(api)

    where = {
        "read": reads_an_object,
        "dry run": faults.is_dry_run,
        "verification": lambda request: request.path == "/apis" and len(proxy.writes) == 3,
    }.get(point, faults.is_write)
    after = 2 if point.startswith("last") else 0
    killed = stop_at(proxy, proxied, FIX, where, signal.SIGKILL, after, point.endswith("made"))
    assert killed.code == -signal.SIGKILL

    undone = proxied("undo", "--yes")
    assert undone.code == (2 if point in ("read", "dry run") else 0), undone.text
    assert api.finalizers(live) == [CLEANUP]
    assert api.get(registration)["spec"] == registration["spec"]

    scenes.await_availability(api, registration, "ServiceNotFound")
    assert proxied(*FIX).code == 0
    assert (api.get(stuck), api.finalizers(live), api.get(registration)) == (None, [], None)
    assert changed(before, versions(api)) == set(map(api.path, (stuck, live, registration)))


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_interrupted_while_a_write_hangs(api, proxy, proxied, tmp_path, sent, code):
    widgets = many_stuck(api, 3)
    stopped = stop_at(proxy, proxied, (*FIX, "--request-timeout", "0s"), faults.is_write, sent)
    assert (stopped.code, stopped.out) == (code, "")
    assert str(tmp_path / "state") in stopped.err

    assert proxied(*FIX).code == 0
    assert not any(map(api.get, widgets))


def test_killed_undo_can_be_run_again(api, proxy, proxied):
    widgets = [scenes.live_widget(api, f"default/{name}") for name in "ab"]
    assert proxied(*FIX).code == 0
    stop_at(proxy, proxied, ("undo", "--yes"), faults.is_write, signal.SIGKILL)

    assert proxied("undo", "--yes").code == 0
    assert list(map(api.finalizers, widgets)) == [[CLEANUP]] * 2


@pytest.mark.parametrize(
    ("largest_file", "padding", "widgets"),
    [(10, 0, 1), (4000, 5000, 1), (2000, 0, 12)],
    ids=["header", "backup", "journal"],
)
def test_full_disk_means_no_write(api, proxy, proxied, largest_file, padding, widgets):
    for number in range(widgets):
        scenes.stuck_widget(api, f"default/w{number}", spec={"padding": "x" * padding})

    starved = finish(start(proxied, *FIX, largest_file=largest_file))
    assert (starved.code, statuses(starved), proxy.writes) == (1, ["failed"] * widgets, [])
    assert "no backup can be written" in starved.steps("failed")[0]["reason"]
    assert "No run" in proxied("undo", "--yes").err
    assert statuses(proxied.json(*FIX)) == ["applied"] * widgets


def test_state_folder_that_cannot_be_created(api, proxy, proxied, tmp_path):
    scenes.stuck_widget(api, "default/a")
    (tmp_path / "file").touch()  # stops root too, which permissions would not
    state = str(tmp_path / "file" / "state")
    fixed = proxied.json(*FIX, KDOCTOR_STATE_DIR=state)
    assert (fixed.code, statuses(fixed), proxy.writes) == (1, ["failed"], [])
    assert state in fixed.steps("failed")[0]["reason"]


def test_two_runs_at_once(api, proxy, proxied):
    keep_vault_running(api)
    widget = scenes.live_widget(api, "default/a", [CLEANUP, KEPT])
    both_ready = threading.Barrier(2, timeout=25)
    proxy.inject(faults.first(both_ready.wait), faults.is_write, times=2)

    results = list(map(finish, [start(proxied, *FIX), start(proxied, *FIX)]))
    assert [result.code for result in results] == [0, 0]
    assert sorted(map(statuses, results)) == [["applied"], ["unneeded"]]
    assert (api.finalizers(widget), both_ready.broken) == ([KEPT], False)

    winner = next(result for result in results if result.steps("applied"))
    assert sorted(run["changes"] for run in proxied.json("undo", "--list").report) == [0, 1]
    assert proxied.json("undo", "--yes").report["run"] == winner.report["run"]
    assert api.finalizers(widget) == [CLEANUP, KEPT]


def gateway_error_after_the_write(request):
    request.forward()
    return faults.status(502)(request)


@pytest.mark.parametrize(
    ("fault", "writes"),
    [
        (faults.lose_the_answer, 1),
        (faults.break_off, 1),
        (gateway_error_after_the_write, 1),
        (faults.reset, 2),
        (faults.status(429), 2),
    ],
    ids=["made, reset", "made, cut", "made, 502", "not made, reset", "not made, 429"],
)
def test_write_that_gets_no_good_answer(api, proxy, proxied, fault, writes):
    widget = scenes.stuck_widget(api, "default/a")
    proxy.inject(fault, faults.is_write, times=1)
    fixed = proxied.json(*FIX)
    assert (fixed.code, statuses(fixed), len(proxy.writes)) == (0, ["applied"], writes)
    assert not api.get(widget)


def test_write_whose_fate_is_unknown_can_be_undone(api, proxy, proxied):
    widget = scenes.live_widget(api, "default/a")
    proxy.inject(faults.reset, lambda request: proxy.writes)
    proxy.inject(faults.lose_the_answer, faults.is_write)
    cut_off = proxied(*FIX)
    assert (cut_off.code, api.finalizers(widget)) == (2, [])
    assert "Backups" in cut_off.err

    proxy.heal()
    assert proxied("undo", "--yes").code == 0
    assert api.finalizers(widget) == [CLEANUP]


def test_writes_that_hang_are_given_up(api, proxy, proxied):
    widgets = many_stuck(api, 4 * WRITERS)
    proxy.inject(faults.status(504), faults.is_write)
    fixed = proxied.json(*FIX)
    assert (fixed.code, statuses(fixed)) == (1, ["failed"] * len(widgets))
    assert len(proxy.writes) < 3 * WRITERS
    assert "stopped answering" in fixed.out


def test_finalizer_that_is_put_back(api, proxy, proxied):
    widget = scenes.live_widget(api, "default/a")
    put_back = faults.then(lambda: api.patch(widget, {"metadata": {"finalizers": [CLEANUP]}}))
    proxy.inject(put_back, faults.is_write)
    fixed = proxied.json(*FIX)
    assert (fixed.code, statuses(fixed), len(proxy.writes)) == (1, ["reverted"], 1)


def test_object_that_is_recreated(api, proxy, proxied):
    widget = scenes.stuck_widget(api, "default/a")
    proxy.inject(faults.then(lambda: scenes.stuck_widget(api, "default/a")), faults.is_write)
    fixed = proxied.json(*FIX)
    assert (fixed.code, fixed.steps("applied"), len(proxy.writes)) == (1, [], 1)
    assert api.finalizers(widget) == [CLEANUP]


def test_api_service_that_is_recreated(api, proxy, proxied):
    registration = scenes.register_api(api, "stats.acme.io", GONE, "ServiceNotFound")
    recreate = faults.then(lambda: api.create(objects.api_service("stats.acme.io", GONE)))
    proxy.inject(recreate, faults.is_write)
    fixed = proxied.json(*FIX)
    assert (fixed.code, statuses(fixed), len(proxy.writes)) == (1, ["reverted"], 1)
    assert api.get(registration)["metadata"]["uid"] != registration["metadata"]["uid"]


def test_finalizers_that_shift_before_the_write(api, proxy, proxied):
    keep_vault_running(api)
    widget = scenes.stuck_widget(api, "default/a", ["vault.dev/first", CLEANUP, KEPT])
    shift = faults.first(lambda: api.patch(widget, {"metadata": {"finalizers": [CLEANUP, KEPT]}}))
    proxy.inject(shift, faults.is_write, times=1)
    fixed = proxied.json(*FIX, "--finalizer", CLEANUP)
    assert (fixed.code, statuses(fixed), api.finalizers(widget)) == (0, ["applied"], [KEPT])


def test_object_replaced_after_the_dry_run(api, proxy, proxied):
    old = scenes.stuck_widget(api, "default/a")

    def replace_it():
        api.patch(old, {"metadata": {"finalizers": None}})
        scenes.stuck_widget(api, "default/a")

    proxy.inject(faults.first(replace_it), faults.is_write, times=1)
    fixed = proxied.json(*FIX)
    assert (fixed.code, fixed.steps("applied"), len(proxy.writes)) == (1, [], 1)
    assert api.finalizers(old) == [CLEANUP]


def test_api_service_repaired_after_the_dry_run(api, proxy, proxied):
    registration = scenes.register_api(api, "stats.acme.io", GONE, "ServiceNotFound")
    api.create(objects.service("default/new"))
    repoint = {"spec": objects.client_config("default/new")}
    proxy.inject(faults.first(lambda: api.patch(registration, repoint)), faults.is_write, times=1)
    assert proxied.json(*FIX).steps("applied") == []
    assert api.get(registration)["spec"]["service"]["name"] == "new"


def test_writes_go_side_by_side_but_only_so_many(api, proxy, proxied):
    widgets = many_stuck(api, 2 * WRITERS)
    one_too_many = threading.Barrier(WRITERS + 1)
    at_once = []

    def hold():
        at_once.append(sum(map(faults.is_write, list(proxy.in_flight))))
        with suppress(threading.BrokenBarrierError):
            one_too_many.wait(timeout=3)

    proxy.inject(faults.first(hold), faults.is_write)
    fixed = proxied.json(*FIX)
    assert (fixed.code, len(proxy.writes)) == (0, len(widgets))
    assert 1 < max(at_once) <= WRITERS
    assert all(Path(step["backup"]).exists() for step in fixed.steps("applied"))


def test_new_faults_do_not_put_off_those_that_have_stood(api, proxy, proxied):
    widgets = [scenes.stuck_widget(api, "default/first")]

    def one_more_at_each_look():
        if not proxy.writes:
            widgets.append(scenes.stuck_widget(api, f"default/later-{len(widgets)}"))

    proxy.inject(faults.first(one_more_at_each_look), lambda request: request.path == "/version")
    assert proxied("fix", "--yes", "--stuck-after", "1s", *HARMLESS).code == 0
    assert not any(map(api.get, widgets))
