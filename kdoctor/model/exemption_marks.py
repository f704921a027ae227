"""Where an exemption is written, and how it is recognised later."""

import hashlib
import json

from kdoctor.model.json_fields import items
from kdoctor.model.operations import Json

PREFIX = "kdoctor.io/exempt-"
BINDING = "ValidatingAdmissionPolicyBinding"
CONDITIONS = ("spec", "matchConditions")
EXCLUDED_RULES = ("spec", "matchResources", "excludeResourceRules")
NAMESPACE_TESTS = ("spec", "matchResources", "namespaceSelector", "matchExpressions")


def name_for(content: str | Json) -> str:
    """Of a match condition with this expression, or of the annotation that marks this entry."""
    text = content if isinstance(content, str) else json.dumps(content, sort_keys=True)
    return PREFIX + hashlib.sha256(text.encode()).hexdigest()[:8]


def entries_at(obj: Json, path: tuple[str, ...]) -> list[Json]:
    return items(obj, ".".join(path))
