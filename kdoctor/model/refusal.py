"""What the server said to a dry run or a probe."""

import re
from typing import Literal

from msgspec import Struct

_BAD_PATCH = re.compile(
    r"Internal error occurred: ((jsonpatch )?\w+ operation does not apply|error in \w+ for path"
    r"|Unexpected kind: |[Tt]esting value .* failed|json: cannot unmarshal |v\d\w*\.\w+\.)"
)


class DryRunResult(Struct, frozen=True, omit_defaults=True):
    """The server's answer to a dry run or a probe."""

    outcome: Literal["accepted", "refused", "forbidden", "untested"]
    message: str = ""
    status: int = 0
    warnings: tuple[str, ...] = ()  # about a manifest that the server accepts

    @property
    def overran(self) -> bool:
        """Whether the server itself ran out of time. It does not say on what."""
        return self.status == 504 and "request did not complete within" in self.message

    @property
    def has_bad_patch(self) -> bool:
        """Whether a mutating webhook's patch did not fit. The server does not say whose."""
        return self.status == 500 and bool(_BAD_PATCH.match(self.message))
