"""A real kopf operator, whose cleanup keeps failing."""

import dataclasses
import os

import kopf


@kopf.on.startup()
def configure(settings, **_):
    settings.persistence.finalizer = os.environ["FINALIZER"]
    settings.posting.enabled = False
    settings.scanning.disabled = True


@kopf.on.login()
def log_in(**given):
    """By address, so that the cluster needs no DNS."""
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
    server = f"https://{f'[{host}]' if ':' in host else host}:{port}"
    return dataclasses.replace(kopf.login_with_service_account(**given), server=server)


@kopf.on.delete("acme.io", "v1", "widgets")
def clean_up(**_):
    raise kopf.TemporaryError("the provider does not answer", delay=5)


kopf.configure()
kopf.run(standalone=True, clusterwide=True)
