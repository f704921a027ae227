"""The Subscriptions of the Operator Lifecycle Manager."""

from msgspec import field

from kdoctor.model.queries import Objects
from kdoctor.model.shapes import Conditions, KubeObject

VERSIONS = "clusterserviceversions.operators.coreos.com"


class SubscriptionStatus(Conditions, frozen=True):
    installed: str = field(default="", name="installedCSV")
    current: str = field(default="", name="currentCSV")


class Subscription(KubeObject, frozen=True):
    stored_as = "Subscription"
    status: SubscriptionStatus = SubscriptionStatus()


SUBSCRIPTIONS = Objects(
    "subscriptions.operators.coreos.com", Subscription, optional="which operators OLM manages"
)
