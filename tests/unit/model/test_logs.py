"""The samples are written for these tests, in the forms that common loggers use."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kdoctor.model.logs.claims import Denied, Unserved, claims_in
from kdoctor.model.logs.excerpt import excerpt_of
from kdoctor.model.logs.records import errors_in, records_of
from kdoctor.model.logs.subjects import errors_about
from kdoctor.model.redaction import hiding
from kdoctor.model.refs import ObjectRef
from kdoctor.model.secret_values import SecretValues

ORDERS = ObjectRef("acme.io", "Widget", "shop", "orders", "5f0c-77")
WHY = "the bucket is not empty"
FORMS = {
    "zap as JSON": json.dumps(
        {"level": "error", "msg": "Reconciler error", "controllerKind": "Widget"}
        | {"namespace": "shop", "name": "orders", "error": WHY, "stacktrace": "main.go\n\tx.go:1"}
    ),
    "zap's console form": "2026-01-01T00:00:00Z\tERROR\tcontroller\tReconciler error\t"
    f'{{"Widget": {{"name": "orders", "namespace": "shop"}}, "error": "{WHY}"}}\n'
    "sigs.k8s.io/controller-runtime/pkg/internal/controller.(*Controller).reconcileHandler\n"
    "\t/go/controller.go:329\n"
    "sigs.k8s.io/controller-runtime/pkg/internal/controller.(*Controller[...]).Start.func2.2\n"
    "\t/go/controller.go:227",
    "klog": f'E0101 00:00:00.000001       1 sync.go:88] error syncing "shop/orders": {WHY}',
    "structured klog": 'E0101 00:00:00.000001       1 sync.go:88] "Sync failed" '
    f'err="{WHY}" widget="shop/orders"',
    "klog with an error of several lines": 'E0101 00:00:00.000001       1 sync.go:88] "Failed" '
    f'widget="shop/orders" err=<\n\t{WHY}\n >',
    "logfmt": f'time="2026-01-01T00:00:00Z" level=error msg="cleanup failed" error="{WHY}" '
    "name=orders namespace=shop",
    "logfmt at the level info": f'ts=1 level=info msg="cleanup failed" err="{WHY}" key=shop/orders',
    "logrus in colour": f"\x1b[31mERRO\x1b[0m[0042] cannot delete shop/orders: {WHY}",
    "Python": "[2026-01-01 00:00:00,001] kopf.objects [ERROR   ] [shop/orders] Handler failed.\n"
    'Traceback (most recent call last):\n  File "op.py", line 3, in delete\n    drop()\n'
    f"storage.Refused: {WHY}",
    "Python with a wrapped error": "ERROR:root:Cannot delete shop/orders\n"
    f'Traceback (most recent call last):\n  File "a.py", line 1\nOSError: {WHY}\n\n'
    "The above exception was the direct cause of the following exception:\n\n"
    'Traceback (most recent call last):\n  File "b.py", line 2\nHandlerError: it failed',
    "Java": "2026-01-01 00:00:00 ERROR [main] Reconciler:77 - Widget(shop/orders): cleanup failed\n"
    "java.util.concurrent.CompletionException: wrapped\n\tat a.B.c(B.java:1)\n"
    f"Caused by: io.acme.StorageException: {WHY}\n\tat a.D.e(D.java:2)\n\t... 3 more",
    "Rust": "2026-01-01T00:00:00.000001Z  WARN reconciling object{object.ref=Widget.v1.acme.io/"
    f"orders.shop}}: controller: reconcile failed: {WHY}",
    "capnslog": f"2026-01-01 00:00:00.1 E | op: shop/orders stays\ncaused by: {WHY}",
    "klogr": 'E0101 00:00:00.000001       1 sync.go:88] widgets "msg"="no luck" '
    f'"error"="{WHY}" "key"="shop/orders"',
    "zerolog's console form": f'1:00AM DBG Failed error="{WHY}" name=orders namespace=shop',
    "an error of several lines": json.dumps(
        {"level": "error", "key": "shop/orders", "error": f"2 errors:\n\t* {WHY}\n\t* it failed"}
    ),
    "Python's Kubernetes client": "ERROR [shop/orders] Handler failed.\n"
    'Traceback (most recent call last):\n  File "a.py", line 1\nApiException: (409)\n'
    f'Reason: Conflict\nHTTP response body: {{"kind":"Status","message":"{WHY}"}}',
    "Java's Kubernetes client": "ERROR [shop/orders] failed\nk8s.ApiException: class V1Status {\n"
    f"    kind: Status\n    message: {WHY}\n}}\n\tat a.B.c(B.java:1)",
    "Ansible": "\n".join(
        json.dumps({"level": "error", "namespace": "shop", "name": "orders"} | each)
        for each in (
            {"msg": "ok: [localhost]\n" * 2000 + f"fatal: [localhost]: {WHY}\nPLAY RECAP"},
            {"msg": "Reconciler error", "error": "event runner on failed"},
        )
    ),
    "pino": json.dumps({"level": 50, "msg": "failed", "err": {"message": WHY}, "uid": ORDERS.uid}),
}


def about(log, ref=ORDERS):
    return excerpt_of(errors_about(records_of(log), ref), False, are_chosen=True).errors


@pytest.mark.parametrize("form", FORMS)
def test_an_error_about_an_object_is_found_and_folded(form):
    other = FORMS[form].replace("orders", "orders-2").replace(WHY, "no").replace("5f0c", "1")
    [line] = about("\n".join([FORMS[form], "all is well with shop/orders", FORMS[form], other]))
    assert WHY in line.text
    assert line.count == 2
    assert not any(noise in line.text for noise in ("2026", ".go:", "\x1b", "B.java", "op.py"))


@pytest.mark.parametrize(
    "line",
    [
        'level=error msg="failed" name=orders namespace=other',
        'E0101 00:00:00.000001 1 a.go:1] error syncing "other/orders": no',
        '{"level":"error","msg":"no","controllerKind":"Gadget","namespace":"shop","name":"orders"}',
        "ERROR too many orders are waiting",
        'level=error msg="failed" namespace=orders',
        'level=error msg="shop/orders: the object has been modified; please apply your changes"',
        'level=info msg="deleting shop/orders" error=""',
    ],
)
def test_a_namesake_or_routine_news_is_no_error_about_it(line):
    assert about(line) == ()


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("flag provided but not defined: -x\nUsage of op:\n  -a\tan error rate", "not defined: -x"),
        ("Error: unknown flag: --x\nUsage:\n  op [flags]\n\nFlags:\n  -h  help", "flag: --x"),
        ("exec /manager: exec format error", "exec format error"),
        ("no licence", "no licence"),
        (
            "panic: runtime error: index out of range\n\ngoroutine 1 [running]:\nmain.main()\n"
            "\t/src/main.go:9 +0x1d\nexit status 2",
            "index out of range",
        ),
        ("thread 'main' panicked at src/main.rs:4:5:\nPORT is no number", "PORT is no number"),
        ("Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 'HOST'", "'HOST'"),
        (
            'Exception in thread "main" java.lang.IllegalStateException: no\n\tat a.B.c(B:1)\n'
            "Caused by: java.net.UnknownHostException: kafka\n\t... 1 more",
            "UnknownHostException: kafka",
        ),
        (
            'level=error msg="no CRD for metrics"\nlevel=info msg="starting"\n'
            'level=error msg="invalid interval 5x"\nlevel=info msg="Stopping the caches"',
            "invalid interval 5x",
        ),
        ("F0101 00:00:00.000001       1 main.go:9] cannot bind to port 80", "bind to port 80"),
        ('ERROR cannot read the ConfigMap "ops/settings"', "ops/settings"),
        ('{"level":50,"pid":1,"hostname":"a","name":"op","msg":"no licence"}', "no licence"),
        ('{"level":"error","caller":"cmd/sync.go:9","msg":"got \\"text/html\\""}\nbye', "html"),
        (
            "fail: Acme.Watcher[0]\n      Cannot watch.\n      k8s.HttpException: Gone\n"
            "         at k8s.Send()\n--- End of stack trace from previous location ---",
            "Cannot watch: k8s.HttpException: Gone",
        ),
        (
            "ApiException [Error]: HTTP-Code: 400\nMessage: Unknown error\n"
            'Body: {"message":"no such field"}\n    at a.js:1 {\n}\nNode.js v22.1.0',
            "400: no such field",
        ),
        (
            'level=error msg="cannot read the lock: i/o timeout"\n'
            'level=info msg="failed to renew lease"\nlevel=error msg="Failed to release lock: no"\n'
            'level=fatal msg="leader election lost"',
            "i/o timeout",
        ),
        (f"FATAL {'in turn: ' * 200}the disk is full", "the disk is full"),
    ],
)
def test_last_words(log, words):
    [last] = [each for each in excerpt_of(records_of(log), has_ended=True).errors if each.is_fatal]
    assert words in last.text


def test_an_error_that_it_outlived_is_not_its_last_words():
    log = 'level=error msg="no metrics"\nlevel=info msg="serving"'
    assert not any(each.is_fatal for each in excerpt_of(records_of(log), has_ended=True).errors)


ROUTINE = [
    '{"level":"info","msg":"cannot be late"}',
    '{"ts": 1.5, "level": "debug", "msg": "done"}',
    "I0101 00:00:00.000001       1 sync.go:88] synced",
]
LIKE_ROUTINE = [
    '{"level":"info","msg":"cleanup failed","Error":"no bucket"}',
    '{"config":{"level":"info"},"level":"warn","msg":"cannot connect"}',
    'I0101 00:00:00.000001       1 sync.go:88] "Sync failed" exception="no bucket"',
]


@pytest.mark.parametrize("routine", ROUTINE)
def test_no_error_is_lost_or_changed_among_routine_lines(routine):
    parts = [*FORMS.values(), *LIKE_ROUTINE, "\tat a.B.c(B.java:1)\nOSError: stray"]
    lines = "".join(f"{routine}\n" * 3 + f"{each}\n" for each in parts).splitlines()
    log = "".join(f"2026-01-01T00:00:00.000000000Z {each}\n" for each in lines)
    assert errors_in(log) == [each for each in records_of(log) if each.is_error]
    assert len(errors_in(log)) >= len(FORMS) + len(LIKE_ROUTINE)


DENIAL = (
    'secrets "db" is forbidden: User "system:serviceaccount:ops:acme" cannot get resource '
    '"secrets" in API group "" in the namespace "shop"'
)


@pytest.mark.parametrize(
    ("error", "claim"),
    [
        (DENIAL, Denied("ops/acme", "get", "secrets", "", "shop", "db")),
        (json.dumps(json.dumps(DENIAL)), Denied("ops/acme", "get", "secrets", "", "shop", "db")),
        (
            "GET at: https://10.0.0.1/apis/acme.io/v1/namespaces/a/gadgets?watch=1. Not Found",
            Unserved("gadgets", "acme.io", "v1"),
        ),
        ("GET at: https://10.0.0.1/apis/acme.io/v1/namespaces/a/gadgets/one: Not Found", None),
    ],
)
def test_claims(error, claim):
    assert claims_in(error) == ([claim] if claim else [])


def test_a_line_about_another_object_gives_its_claim_but_not_its_words():
    log = json.dumps({"level": "error", "name": "x", "msg": "as hunter2", "error": DENIAL})
    excerpt = excerpt_of(records_of(log), has_ended=False)
    assert excerpt.claiming[0].claims[0].resource == "secrets"
    assert "hunter2" not in repr(excerpt)


@pytest.mark.parametrize(
    "line",
    [
        "E0101 00:00:00.000001 1 a.go:1] error syncing 'shop/b': hunter2",
        "ERROR failed to sync shop/b: hunter2",
        'level=error msg="hunter2" key=shop/b',
        'E0101 00:00:00.000001 1 a.go:1] "hunter2" resource_name="b" resource_namespace="shop"',
        "12:00AM ERR hunter2 name=b namespace=shop",
        "ERROR Dispatcher:56 - ResourceID{name='b', namespace='shop'} hunter2",
        "WARN object{object.ref=Widget.v1.acme.io/b.shop}: failed with hunter2",
    ],
)
def test_words_about_another_object_are_not_kept(line):
    assert "hunter2" not in repr(excerpt_of(records_of(line), has_ended=True))


TOKEN = "Zk3jd8Qw0pLm5Xv7Rt2Yb9Nc4"


@pytest.mark.parametrize(
    ("value", "log", "piece"),
    [
        (TOKEN, f"ERROR refused {TOKEN[:14]}...", TOKEN[:6]),
        (TOKEN, f"{TOKEN[6:]} was refused", TOKEN[-6:]),
        ("open.sesame", f"ERROR no{' ' * 15985}open.sesame", "open"),
        ("open\tsesame", "ERROR it refused open\tsesame", "sesame"),
        ("open/sesame?", "ERROR it refused open/sesame%3F", "sesame"),
        ("open.sesame", json.dumps({"level": "error", "msg": "open\x1b[0m.sesame"}), "sesame"),
    ],
    ids=["its start", "its end", "a long line", "a tab", "in a path", "in colour"],
)
def test_no_piece_of_a_secret_value_is_kept(value, log, piece):
    with hiding(SecretValues([{"kind": "Secret", "stringData": {"key": value}}])):
        [line] = excerpt_of(records_of(log), has_ended=True).errors
    assert piece not in line.text


def test_escapes_inside_json_are_no_text_either():
    log = json.dumps({"level": "error", "msg": "a\x1b]0;b\x07\u202ec"})
    assert excerpt_of(records_of(log), has_ended=True).errors[0].text.isprintable()


PIECES = [*'\n\t {}"=\\', "ERROR ", "panic: ", "Caused by:", "Traceback (most recent call last)"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, *FORMS.values()]) | st.text(max_size=5)), st.booleans())
def test_any_log_gives_at_most_three_lines_of_text(pieces, has_ended):
    lines = excerpt_of(records_of("".join(pieces)), has_ended).errors
    assert len(lines) <= 3
    assert not any(sign in each.text for each in lines for sign in "\n\r\x1b\0")
