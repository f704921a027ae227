"""Objects that `fix leftovers` deletes, and the backups that a run leaves."""

import json
from pathlib import Path

OF_A_GONE_RELEASE = {
    "annotations": {
        "meta.helm.sh/release-name": "gone",
        "meta.helm.sh/release-namespace": "default",
    }
}


def leftover(api, obj):
    return api.create(obj | {"metadata": obj["metadata"] | OF_A_GONE_RELEASE})


def backups():
    """The objects that the test's runs have saved, by uid."""
    saved = (json.loads(file.read_text()) for file in Path("state/runs").glob("*/0*.json"))
    return {each["metadata"].get("uid"): each for each in saved}
