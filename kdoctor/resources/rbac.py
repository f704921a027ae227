"""Roles and bindings, namespaced and cluster-wide."""

from kdoctor.model.queries import Objects
from kdoctor.model.shapes import KubeObject, Shape

RBAC_GROUP = "rbac.authorization.k8s.io"


class PolicyRule(Shape, frozen=True):
    api_groups: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    verbs: tuple[str, ...] = ()
    resource_names: tuple[str, ...] = ()


class Role(KubeObject, frozen=True):
    stored_as = "Role"
    defaults_are_safe = True
    rules: tuple[PolicyRule, ...] | None = None


class Subject(Shape, frozen=True):
    kind: str = ""
    name: str = ""
    namespace: str = ""


class Binding(KubeObject, frozen=True):
    stored_as = "Binding"
    role_ref: Subject = Subject()
    subjects: tuple[Subject, ...] = ()


ROLES = [Objects(f"{scope}roles.{RBAC_GROUP}", Role) for scope in ("cluster", "")]
BINDINGS = [Objects(f"{scope}rolebindings.{RBAC_GROUP}", Binding) for scope in ("cluster", "")]
