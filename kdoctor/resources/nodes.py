"""Nodes."""

from kdoctor.model.queries import Objects
from kdoctor.model.shapes import Conditions, KubeObject, Shape

NO_NETWORK = "NetworkPluginNotReady"  # in the message of the condition Ready


class NodeInfo(Shape, frozen=True):
    kubelet_version: str = ""


class NodeStatus(Conditions, frozen=True):
    node_info: NodeInfo = NodeInfo()


class Node(KubeObject, frozen=True):
    stored_as = "Node"
    status: NodeStatus = NodeStatus()


NODES = Objects("nodes", Node)
