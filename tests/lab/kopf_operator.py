"""A real operator, for `kopf run`. Its cleanup keeps failing, as when a cloud's API is down."""

import kopf

FINALIZER = "acme.io/finalizer"


@kopf.on.startup()
def configure(settings, **_):
    settings.persistence.finalizer = FINALIZER
    settings.posting.enabled = False


@kopf.on.delete("acme.io", "v1", "widgets")
def clean_up(**_):
    raise kopf.TemporaryError("the provider does not answer", delay=600)
