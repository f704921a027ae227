"""An operator that needs only Python. It holds no Lease, and its cleanup never ends.

It works on after SIGTERM, until the grace period is over or a Widget is labelled `stop`.
"""

import json
import os
import signal
import ssl
import time
import urllib.request
from pathlib import Path

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
HOST, FINALIZER = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["FINALIZER"]
SERVER = f"https://{f'[{HOST}]' if ':' in HOST else HOST}:{os.environ['KUBERNETES_SERVICE_PORT']}"
TLS = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
TLS.verify_flags &= ~ssl.VERIFY_X509_STRICT


def call(path, patch=None):
    headers = {
        "Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}",
        "Content-Type": "application/merge-patch+json",
    }
    body, method = (json.dumps(patch).encode(), "PATCH") if patch else (None, "GET")
    request = urllib.request.Request(f"{SERVER}/apis/acme.io/v1/{path}", body, headers, None)
    request.method = method
    return json.load(urllib.request.urlopen(request, context=TLS, timeout=10))


def reconcile(meta):
    if "stop" in meta.get("labels", {}):
        raise SystemExit
    finalizers = meta.get("finalizers", [])
    if FINALIZER not in finalizers and "deletionTimestamp" not in meta:
        path = f"namespaces/{meta['namespace']}/widgets/{meta['name']}"
        change = {"finalizers": [*finalizers, FINALIZER]}
        call(f"{path}?fieldManager={os.environ['MANAGER']}", {"metadata": change})


signal.signal(signal.SIGTERM, signal.SIG_IGN)
while True:
    try:
        for widget in call("widgets")["items"]:
            reconcile(widget["metadata"])
    except OSError as error:
        print(error)
    time.sleep(1)
