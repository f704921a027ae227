"""The changes that a fix can ask for. To add one, write its file and list it here."""

from kdoctor.operations.annotate import Requeue, ToggleAnnotation
from kdoctor.operations.delete_object import DeleteObject
from kdoctor.operations.exempt import Exempt
from kdoctor.operations.migrate_storage import MigrateStorage, Rewrite
from kdoctor.operations.remove_finalizer import RemoveFinalizer
from kdoctor.operations.remove_webhook import RemoveWebhook

# Journals and plans are read as these, and `kdoctor rbac --fix` grants what they need.
AnyOperation = (
    RemoveFinalizer
    | DeleteObject
    | RemoveWebhook
    | Exempt
    | MigrateStorage
    | Rewrite
    | Requeue
    | ToggleAnnotation
)
