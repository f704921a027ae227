"""A real operator, for `kopf run`. Each Widget has a file, which its cleanup really deletes."""

import json
import os
import threading
from contextlib import suppress
from pathlib import Path

import kopf
import kubernetes

FOLDER = Path(os.environ["DATABASES"])


@kopf.on.startup()
def configure(settings, **_):
    settings.persistence.finalizer = os.environ["FINALIZER"]
    settings.posting.enabled = False
    threading.Thread(target=keep_registered, daemon=True).start()


def keep_registered():
    """Writes the configuration again whenever it is missing, once the test has provided one."""
    kubernetes.config.load_kube_config()
    api = kubernetes.client.AdmissionregistrationV1Api()
    while not threading.Event().wait(0.05):
        with suppress(FileNotFoundError, kubernetes.client.ApiException):
            configuration = json.loads(Path("webhooks.json").read_text())
            api.create_validating_webhook_configuration(configuration, field_manager="operator")


@kopf.on.create("acme.io", "v1", "widgets")
def create(name, **_):
    (FOLDER / name).touch()


@kopf.on.delete("acme.io", "v1", "widgets")
def clean_up(name, **_):
    (FOLDER / name).unlink()
