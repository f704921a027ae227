"""A real kopf operator, whose cleanup keeps failing."""

import os

import kopf


@kopf.on.startup()
def configure(settings, **_):
    settings.persistence.finalizer = os.environ["FINALIZER"]
    settings.posting.enabled = False
    settings.scanning.disabled = True


@kopf.on.delete("acme.io", "v1", "widgets")
def clean_up(**_):
    raise kopf.TemporaryError("the provider does not answer", delay=5)


kopf.configure()
kopf.run(standalone=True, clusterwide=True)
