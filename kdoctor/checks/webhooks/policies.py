"""ValidatingAdmissionPolicies and their bindings."""

from kdoctor.model.queries import Objects
from kdoctor.model.shapes import KubeObject, Shape
from kdoctor.resources.webhooks import GROUP


class ParamKind(Shape, frozen=True):
    kind: str = ""


class ParamRef(Shape, frozen=True):
    name: str = ""
    namespace: str = ""


class PolicySpec(Shape, frozen=True):
    param_kind: ParamKind = ParamKind()
    param_ref: ParamRef = ParamRef()


class Policy(KubeObject, frozen=True):
    """A policy, which names its parameter's kind, or a binding, which names the parameter."""

    stored_as = "Policy"
    spec: PolicySpec = PolicySpec()


def policy_named(plural: str, name: str) -> Objects[Policy]:
    return Objects(f"{plural}.{GROUP}", Policy, name=name, optional="a policy's parameter")
