"""The changes that a fix can ask for."""

from kdoctor.operations.delete_object import DeleteObject
from kdoctor.operations.migrate_storage import MigrateStorage
from kdoctor.operations.remove_finalizer import RemoveFinalizer
from kdoctor.operations.remove_webhook import RemoveWebhook
from kdoctor.operations.requeue import Requeue
from kdoctor.operations.toggle_annotation import ToggleAnnotation

__all__ = [
    "DeleteObject",
    "MigrateStorage",
    "RemoveFinalizer",
    "RemoveWebhook",
    "Requeue",
    "ToggleAnnotation",
]
