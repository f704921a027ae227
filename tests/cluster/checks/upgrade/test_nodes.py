"""What only a kubelet or a ConfigMap can tell."""

from tests.lab import objects
from tests.lab.fault_proxy import page

METRICS = b"# TYPE kubelet_cgroup_version gauge\nkubelet_cgroup_version 1\n"


def test_a_kubelet_is_asked_only_by_those_who_may(api, proxy, proxied, offline, with_role):
    ready = [{"type": "Ready", "status": "True"}]
    status = {"nodeInfo": {"kubeletVersion": "v1.34.0"}, "conditions": ready}
    api.create(objects.manifest("v1", "Node", "a", status=status))
    # The API server proxies to no loopback address, so no stand-in for a kubelet can answer.
    proxy.inject(page(200, METRICS), "/api/v1/nodes/a/proxy/metrics")
    daemons = objects.deployment("default/kube-proxy", kind="DaemonSet")
    pod = daemons["spec"]["template"]["spec"]
    pod["containers"][0] |= {"image": "kube-proxy:v1.34.0", "args": ["--config=/etc/config"]}
    pod["volumes"] = [{"name": "config", "configMap": {"name": "kube-proxy"}}]
    config = {"config": "kind: KubeProxyConfiguration\nmode: ipvs\n"}
    api.create(daemons)
    api.create(objects.manifest("v1", "ConfigMap", "default/kube-proxy", data=config))
    words = "check", "upgrade", "--target-version", "1.35"

    def verdict(found):
        return {each["code"] for each in found.alarms}, found.report["complete"]

    both = {"node-cgroup-v1", "kube-proxy-mode-ends"}
    assert verdict(proxied.json(*words)) == (both, True)
    proxied("snapshot", "saved.json")
    assert verdict(offline.json(*words, "--snapshot", "saved.json")) == (both, True)
    limited = with_role().json(*words)
    assert verdict(limited) == ({"kube-proxy-mode-ends"}, True)
    assert "nodes/proxy" in limited.out
