"""What the controllers applied at the first commit of each repository."""

import gzip
import json
from pathlib import Path

_FOLDER = Path(__file__).parent.with_name("records")


def save(repository, applied, checkout):
    text = checkout.unplaced(json.dumps(applied, sort_keys=True))
    _file(repository).write_bytes(gzip.compress(text.encode(), mtime=0))


def load(repository, checkout):
    return json.loads(checkout.placed(gzip.decompress(_file(repository).read_bytes()).decode()))


def _file(repository):
    return _FOLDER / f"repository-{repository}.json.gz"
