# What each project says about the Kubernetes versions that it runs on. The keys are those of
# `addons` in the configuration, and model/addons.py explains them. `date` is that of the source,
# or else the day on which it was read.
# Where a source lists one patch release for a whole minor version, the row covers that minor version.
# Where the tested range grows with a patch release, the earlier ones keep their own. What a project
# tests but says that it does not support is left out.
through: 1.36  # the newest Kubernetes when most sources were written
addons:

# Networking
- name: Cilium
  images: [cilium/cilium, cilium]
  charts: [cilium]
  supports: {1.13: 1.16-1.26, 1.14: 1.19-1.27, 1.15: 1.26-1.29, 1.16: 1.27-1.30, 1.17: 1.29-1.32,
    1.18: 1.30-1.33, 1.19: 1.32-1.35, 1.20: 1.33-1.36}
  source: cilium/cilium Documentation/network/kubernetes/compatibility.rst, at the tag of each release
  date: 2026-12-17
- name: Calico
  images: [calico/node, calico/calico]
  charts: [tigera-operator]
  supports: {3.24: 1.22-1.25, 3.25: 1.23-1.28, 3.26: 1.24-1.28, 3.27: 1.27-1.29, 3.28: 1.27-1.30,
    3.29: 1.29-1.32, 3.30: 1.31-1.35, 3.31: 1.32-1.35, 3.32: 1.34-1.36, 3.33: 1.35-1.37}
  # Up to 3.28, the list is in getting-started/kubernetes/requirements.mdx, on the archive branches.
  source: tigera/docs calico_versioned_docs/*/_includes/partials/_system-requirements.mdx
  date: 2027-01-01
- name: Flannel
  images: [flannel]
  charts: [flannel]
  supports: {0.28: 1.17+}
  source: flannel-io/flannel README.md
  date: 2026-08-14
- name: Amazon VPC CNI
  images: [amazon-k8s-cni]
  charts: [aws-vpc-cni]
  # The source names the oldest version for 1.28 to 1.33, and the latest for all. For those in
  # between, it says nothing against a later Kubernetes.
  supports: {1.13.4: <=1.28, 1.14.1-1.15: <=1.29, 1.16: <=1.30, 1.16.4: <=1.31, 1.23: 1.28+}
  source: aws/amazon-vpc-cni-k8s README.md
  date: 2026-08-20
- name: MetalLB
  images: [metallb/controller, metallb/speaker]
  charts: [metallb]
  requires: {0.16: 1.19+}
  source: metallb/metallb charts/metallb/Chart.yaml
  date: 2026-07-19

# Ingress and gateways
- name: ingress-nginx
  images: [ingress-nginx/controller, ingress-nginx/controller-chroot, nginx-ingress-controller]
  charts: [ingress-nginx, nginx-ingress-controller]
  retired: Its maintenance ended in March 2026
  # The rows before 1.3 are from the same file at controller-v1.1.2 and controller-v1.5.1.
  supports: {0.47-0.50: 1.19-1.21,
    1.0-1.1: 1.19-1.22, 1.1.1-1.2: 1.19-1.23, 1.3: 1.20-1.24, 1.4: 1.22-1.25,
    1.5: 1.23-1.25, 1.6: 1.23-1.26, 1.7-1.8: 1.24-1.27, 1.9: 1.25-1.28, 1.9.6: 1.25-1.29,
    1.10: 1.26-1.29, 1.10.1-1.11: 1.26-1.30, 1.12: 1.28-1.32, 1.13: 1.29-1.33, 1.14: 1.30-1.34,
    1.15: 1.31-1.35}
  source: kubernetes/ingress-nginx README.md
  date: 2026-03-20
- name: NGINX Ingress Controller
  images: [nginx/nginx-ingress, nginx-plus-ingress]
  # The rows up to 3.6 are from the technical specifications in nginx/kubernetes-ingress at v3.6.2 and v3.7.2.
  supports: {2.0: 1.19-1.22, 2.1-2.2: 1.19-1.23, 2.3: 1.19-1.24, 2.4: 1.19-1.25, 3.0: 1.21-1.26,
    3.1: 1.22-1.26, 3.2: 1.22-1.27, 3.3: 1.22-1.28, 3.4: 1.23-1.29, 3.5: 1.23-1.30,
    3.6-3.7: 1.25-1.31, 4.0: 1.25-1.32, 5.0: 1.25-1.32, 5.1: 1.25-1.33, 5.2-5.3: 1.27-1.34,
    5.3.2: 1.27-1.35, 5.4: 1.28-1.35, 5.5: 1.29-1.36}
  source: nginx/documentation content/includes/nic/compatibility-tables/nic-k8s.md
  date: 2026-08-21
- name: NGINX Gateway Fabric
  images: [nginx-gateway-fabric]
  charts: [nginx-gateway-fabric]
  supports: {1.2: 1.23+, 1.3-2.4: 1.25+, 2.5-2.6: 1.31+}
  source: nginx/nginx-gateway-fabric README.md
  date: 2026-08-20
- name: Contour
  images: [projectcontour/contour, contour]
  charts: [contour]
  supports: {1.15-1.18: 1.19-1.21, 1.19: 1.20-1.22, 1.20-1.21: 1.21-1.23, 1.22: 1.22-1.24,
    1.23: 1.23-1.25, 1.24: 1.24-1.26, 1.25: 1.25-1.27, 1.26-1.27: 1.26-1.28, 1.28-1.29: 1.27-1.29,
    1.30: 1.28-1.30, 1.31: 1.30-1.32, 1.32: 1.31-1.33, 1.33: 1.32-1.34}
  source: projectcontour/contour site/content/resources/compatibility-matrix.md
  date: 2026-08-18
- name: Envoy Gateway
  images: [envoyproxy/gateway]
  charts: [gateway-helm]
  supports: {0.3: 1.24-1.26, 0.4-0.5: 1.25-1.27, 0.6: 1.26-1.28, 1.0: 1.26-1.29, 1.1: 1.27-1.30,
    1.2: 1.28-1.31, 1.3: 1.29-1.32, 1.4-1.6: 1.30-1.33, 1.7-1.8: 1.32-1.35, 1.9: 1.33-1.36}
  source: envoyproxy/gateway site/content/en/news/releases/matrix.md
  date: 2026-08-21
- name: HAProxy Ingress
  images: [jcmoraisjr/haproxy-ingress]
  charts: [haproxy-ingress]
  supports: {0.13-0.14: 1.19+, 0.15-0.17: 1.21+}
  source: jcmoraisjr/haproxy-ingress README.md
  date: 2026-08-18
- name: Traefik  # no statement for each version: it follows the latest three of Kubernetes
  images: [traefik, library/traefik]
  charts: [traefik]
  source: traefik/traefik docs/content/includes/kubernetes-requirements.md
  date: 2026-07-24
- name: AWS Load Balancer Controller
  images: [aws-load-balancer-controller, aws-alb-ingress-controller]
  charts: [aws-load-balancer-controller]
  requires: {2.0-2.1: 1.15-1.21, 2.2-2.3: 1.16-1.21, 2.4: 1.19+, 2.5+: 1.22+}
  supports: {2.4: 1.19+, 2.5+: 1.22+}
  source: kubernetes-sigs/aws-load-balancer-controller docs/deploy/installation.md
  date: 2026-08-17

# Meshes
- name: Istio
  images: [istio/pilot, istio-release/pilot, istio-pilot]
  charts: [istiod]
  supports: {1.13: 1.20-1.23, 1.14: 1.21-1.24, 1.15-1.16: 1.22-1.25, 1.17: 1.23-1.26,
    1.18: 1.24-1.27, 1.19: 1.25-1.28, 1.20: 1.25-1.29, 1.21: 1.26-1.29, 1.22-1.23: 1.27-1.30,
    1.24: 1.28-1.31, 1.25: 1.29-1.32, 1.26-1.27: 1.29-1.33, 1.28: 1.30-1.34, 1.29: 1.31-1.35,
    1.30: 1.32-1.36, 1.31: 1.32-1.37, 1.32: 1.33-1.37}
  source: istio/istio.io data/compatibility/supportStatus.yml
  date: 2026-11-09
- name: Linkerd
  images: [linkerd/controller]
  charts: [linkerd-control-plane, linkerd2]
  supports: {2.10: 1.16-1.23, 2.11: 1.17-1.23, 2.12: 1.21-1.24, 2.13-2.14: 1.21-1.28,
    2.15-2.16: 1.22-1.29, 2.17: 1.22-1.31, 2.18: 1.22-1.32, 2.19: 1.22-1.35, 2.20: 1.31-1.35}
  source: linkerd/website linkerd.io/content/2-edge/reference/k8s-versions.md
  date: 2026-08-20
- name: Open Service Mesh
  images: [osm-controller]
  charts: [osm]
  retired: The CNCF has archived it
  source: openservicemesh/osm README.md
  date: 2023-07-10

# DNS
- name: CoreDNS  # no statement: the source only says which version kubeadm installs
  images: [coredns, coredns/coredns]
  charts: [coredns]
  source: coredns/deployment kubernetes/CoreDNS-k8s_version.md
  date: 2025-01-14
- name: ExternalDNS
  images: [external-dns]
  charts: [external-dns]
  requires: {0.1-0.9: <=1.21, 0.10-0.17: 1.19-1.32, 0.18+: 1.21+}
  supports: {0.18+: 1.21+}
  source: kubernetes-sigs/external-dns README.md
  date: 2026-08-22

# Autoscalers and nodes
- name: cluster-autoscaler
  images: [cluster-autoscaler, autoscaling/cluster-autoscaler]
  charts: [cluster-autoscaler]
  lockstep: true
  source: kubernetes/autoscaler cluster-autoscaler/README.md
  date: 2026-08-22
- name: Karpenter
  images: [karpenter/controller]
  charts: [karpenter]
  requires: {0.21-0.24: 1.21-1.24, 0.25-0.27: 1.21-1.25, 0.28-0.30: 1.23-1.27, 0.31-0.33: 1.23-1.28,
    0.34-0.36: 1.23-1.29, 0.37: 1.23-1.30, 1.0: 1.25-1.30, 1.0.5-1.1: 1.25-1.31, 1.2-1.4: 1.25-1.32,
    1.5: 1.26-1.33, 1.6-1.8: 1.26-1.34, 1.9-1.12: 1.26-1.35, 1.13-1.14: 1.26-1.36,
    1.15: 1.26-1.37}
  # The published matrix has 1.34 for all of 1.6 and 1.7, but their first releases log an error on it.
  supports: {1.6: 1.26-1.33, 1.6.6: 1.26-1.34, 1.7: 1.26-1.33, 1.7.4: 1.26-1.34}
  source: aws/karpenter-provider-aws hack/docs/compatibilitymatrix_gen/ and pkg/providers/version/
  date: 2026-11-19
- name: Karpenter for Azure  # no statement
  images: [aks/karpenter/controller]
  source: Azure/karpenter-provider-azure README.md
  date: 2026-08-21
- name: Vertical Pod Autoscaler
  images: [vpa-recommender, vpa-updater, vpa-admission-controller]
  charts: [vpa, vertical-pod-autoscaler]
  supports: {0.11: 1.22-1.24, 0.12-1.1: 1.25+, 1.2: 1.27+, 1.3-1.7: 1.28+}
  source: kubernetes/autoscaler vertical-pod-autoscaler/docs/installation.md
  date: 2026-08-22
- name: KEDA
  images: [kedacore/keda, keda]
  charts: [keda]
  supports: {2.7-2.8: 1.17-1.25, 2.9: 1.23-1.25, 2.10: 1.24-1.26, 2.11: 1.25-1.27, 2.12: 1.26-1.28,
    2.13-2.14: 1.27-1.29, 2.15: 1.28-1.30, 2.16: 1.29-1.31, 2.17: 1.30-1.32, 2.18: 1.31-1.33,
    2.19: 1.32-1.34, 2.20: 1.33-1.35}
  source: kedacore/keda-docs content/docs/2.20/operate/cluster.md
  date: 2026-08-20
- name: descheduler
  images: [descheduler]
  charts: [descheduler]
  supports: {0.22: 1.20-1.22, 0.23: 1.21-1.23, 0.24: 1.22-1.24, 0.25: 1.23-1.25, 0.26: 1.24-1.26,
    0.27: 1.25-1.27, 0.28: 1.26-1.28, 0.29: 1.27-1.29, 0.30: 1.28-1.30, 0.31: 1.29-1.31,
    0.32: 1.30-1.32, 0.33: 1.31-1.33, 0.34: 1.32-1.34, 0.35: 1.33-1.35, 0.36: 1.34-1.36}
  source: kubernetes-sigs/descheduler README.md
  date: 2026-06-30
- name: AWS Node Termination Handler
  images: [aws-node-termination-handler]
  charts: [aws-node-termination-handler]
  supports: {1.20: 1.25-1.28, 1.21: 1.25-1.29, 1.22-1.23: 1.25-1.30, 1.23.1-1.24: 1.29-1.31,
    1.25: 1.29-1.32}
  source: aws/aws-node-termination-handler README.md
  date: 2026-07-21
- name: kured
  images: [kured]
  charts: [kured]
  supports: {1.9: 1.21-1.23, 1.10: 1.22-1.24, 1.11: 1.23-1.25, 1.12: 1.24-1.26, 1.13: 1.25-1.27,
    1.14: 1.26-1.28, 1.15: 1.27-1.29, 1.16: 1.28-1.30, 1.17: 1.29-1.31, 1.19: 1.31-1.33,
    1.20: 1.32-1.34, 1.21: 1.33-1.35, 1.22: 1.34-1.36, 1.23: 1.35-1.37}
  source: kubereboot/website content/en/docs/installation.md
  date: 2026-06-30

# Cloud providers
- name: AWS cloud controller manager
  images: [provider-aws/cloud-controller-manager]
  charts: [aws-cloud-controller-manager]
  lockstep: true
  source: kubernetes/cloud-provider-aws docs/README.md
  date: 2026-07-07
- name: Azure cloud controller manager
  images: [azure-cloud-controller-manager, azure-cloud-node-manager]
  lockstep: true
  source: kubernetes-sigs/cloud-provider-azure README.md
  date: 2026-08-19
- name: vSphere cloud controller manager
  images: [cloud-provider-vsphere, cloud-provider-vsphere/cpi/release/manager]
  charts: [vsphere-cpi]
  lockstep: true
  source: kubernetes/cloud-provider-vsphere README.md
  date: 2026-08-19
- name: AAD Pod Identity
  images: [aad-pod-identity/mic, aad-pod-identity/nmi]
  charts: [aad-pod-identity]
  retired: It was archived in October 2023, and Azure Workload Identity replaces it
  source: Azure/aad-pod-identity README.md
  date: 2023-10-02

# Storage and backups
- name: Amazon EBS CSI driver  # no statement for each version
  images: [aws-ebs-csi-driver]
  charts: [aws-ebs-csi-driver]
  source: kubernetes-sigs/aws-ebs-csi-driver README.md
  date: 2026-08-19
- name: Amazon EFS CSI driver
  images: [aws-efs-csi-driver]
  charts: [aws-efs-csi-driver]
  supports: {1.0-1.1: 1.14+, 1.2-3.4: 1.17+}
  source: kubernetes-sigs/aws-efs-csi-driver docs/compatibility.md
  date: 2026-07-24
- name: Azure Disk CSI driver
  images: [azuredisk-csi]
  charts: [azuredisk-csi-driver]
  supports: {1.32-1.34: 1.21+}
  source: kubernetes-sigs/azuredisk-csi-driver README.md
  date: 2026-08-22
- name: Cinder CSI driver
  images: [cinder-csi-plugin]
  charts: [openstack-cinder-csi]
  lockstep: true
  source: kubernetes/cloud-provider-openstack docs/cinder-csi-plugin/using-cinder-csi-plugin.md
  date: 2026-07-15
- name: NFS CSI driver
  images: [nfsplugin]
  charts: [csi-driver-nfs]
  supports: {4.11-4.13: 1.21+}
  source: kubernetes-csi/csi-driver-nfs README.md
  date: 2026-08-22
- name: Ceph CSI
  images: [cephcsi]
  charts: [ceph-csi-rbd, ceph-csi-cephfs]
  supports: {3.7: 1.22-1.24, 3.8: 1.24-1.27, 3.9: 1.25-1.27, 3.10: 1.26-1.28, 3.11: 1.26-1.29,
    3.12: 1.29-1.31}
  source: ceph/ceph-csi README.md, at the last tag that lists each release
  date: 2024-10-22
- name: CSI snapshot controller
  images: [snapshot-controller, sig-storage/snapshot-controller]
  charts: [snapshot-controller]
  requires: {4.0-6.3: 1.20+}  # the source lists these as unsupported
  supports: {8.0-8.2: 1.25+}
  source: kubernetes-csi/docs book/src/snapshot-controller.md
  date: 2026-05-22
- name: Secrets Store CSI driver  # no statement
  images: [csi-secrets-store/driver, secrets-store/driver]
  charts: [secrets-store-csi-driver]
  source: kubernetes-sigs/secrets-store-csi-driver docs/book/src/release-management.md
  date: 2026-04-30
- name: Longhorn
  images: [longhorn-manager, longhornio/longhorn-manager]
  charts: [longhorn]
  requires: {1.2-1.3: 1.18-1.24, 1.4-1.7: 1.21+, 1.8-1.11: 1.25+, 1.11.3: 1.34+, 1.12: 1.25+,
    1.13: 1.34+}
  supports: {1.6: 1.26-1.28, 1.6.4: 1.29-1.31, 1.7: 1.26-1.28, 1.7.1: 1.27-1.30, 1.7.3: 1.30-1.32,
    1.8: 1.29-1.31, 1.8.1: 1.30-1.32, 1.8.2: 1.31-1.33, 1.9: 1.30-1.33, 1.9.2: 1.31-1.33,
    1.10: 1.30-1.33, 1.11: 1.32-1.35, 1.11.3: 1.34-1.36, 1.12-1.13: 1.33-1.36}
  source: longhorn/website content/docs/*/best-practices.md and deploy/install/_index.md
  date: 2027-01-01
- name: Rook
  images: [rook/ceph]
  charts: [rook-ceph]
  supports: {1.13.4: 1.23-1.29, 1.14: 1.25-1.29, 1.14.2: 1.25-1.30, 1.15: 1.26-1.31, 1.16: 1.27-1.32,
    1.17: 1.28-1.32, 1.17.2: 1.28-1.33, 1.18: 1.29-1.33, 1.18.3: 1.29-1.34, 1.19: 1.30-1.35,
    1.20: 1.31-1.36}
  source: rook/rook Documentation/Getting-Started/quickstart.md, at the tag of each release
  date: 2026-08-21
- name: Velero
  images: [velero]
  charts: [velero]
  supports: {1.14-1.18: 1.18+}
  source: vmware-tanzu/velero README.md
  date: 2026-05-20

# Policy, certificates and secrets
- name: Kyverno
  images: [kyverno, kyverno/kyverno]
  charts: [kyverno]
  supports: {1.4-1.5: 1.16-1.21, 1.6: 1.16-1.23, 1.7: 1.21-1.23, 1.8: 1.23-1.25, 1.9-1.10: 1.24-1.26,
    1.11: 1.25-1.28, 1.12: 1.26-1.29, 1.13: 1.28-1.31, 1.14: 1.29-1.32, 1.15: 1.30-1.33,
    1.16: 1.31-1.34, 1.17: 1.32-1.35, 1.18: 1.33-1.35}
  source: kyverno/website docs/installation/, on the branch of each release
  date: 2026-08-07
- name: Gatekeeper  # no statement for each version: it follows those that Kubernetes supports
  images: [openpolicyagent/gatekeeper, open-policy-agent/gatekeeper]
  charts: [gatekeeper]
  source: open-policy-agent/gatekeeper docs/Release_Management.md
  date: 2026-08-19
- name: cert-manager
  images: [cert-manager-controller, cert-manager]
  charts: [cert-manager]
  supports: {0.12-1.1: 1.11-1.21, 1.2-1.4: 1.16-1.21, 1.5: 1.16-1.22, 1.6: 1.17-1.22, 1.7: 1.18-1.23,
    1.8: 1.19-1.24, 1.9: 1.20-1.24, 1.10: 1.20-1.26, 1.11: 1.21-1.27, 1.12: 1.22-1.32,
    1.13: 1.21-1.27, 1.14: 1.24-1.31, 1.15-1.16: 1.25-1.32, 1.17-1.18: 1.29-1.33, 1.19: 1.31-1.35,
    1.20: 1.32-1.35, 1.21: 1.33-1.36}
  source: cert-manager/website content/docs/releases/README.md
  date: 2026-08-22
- name: External Secrets Operator
  images: [external-secrets]
  charts: [external-secrets]
  supports: {0.3-0.4: 1.16-1.24, 0.5-0.6: 1.19-1.24, 0.7: 1.19-1.26, 0.8: 1.19-1.28, 0.9: 1.19-1.30,
    0.10-0.13: 1.19-1.31, 0.14-0.16: 1.32, 0.17-0.19: 1.33, 0.20-1.3: 1.34, 2.0-2.6: 1.34-1.35,
    2.7: 1.35, 2.8: 1.35-1.36, 2.9: 1.36}
  source: external-secrets/external-secrets docs/introduction/stability-support.md
  date: 2026-08-08
- name: kubernetes-external-secrets
  images: [kubernetes-external-secrets]
  retired: The External Secrets Operator replaces it
  source: external-secrets/kubernetes-external-secrets README.md
  date: 2022-05-28
- name: Sealed Secrets
  images: [sealed-secrets-controller]
  charts: [sealed-secrets]
  supports: {0.36: 1.25+}
  source: bitnami-labs/sealed-secrets README.md
  date: 2026-04-22

# GitOps and delivery
- name: Argo CD
  images: [argocd, argo-cd, argoproj/argocd]
  charts: [argo-cd]
  supports: {2.6: 1.22-1.24, 2.7: 1.23-1.26, 2.8: 1.24-1.27, 2.9-2.10: 1.25-1.28, 2.11: 1.25-1.29,
    2.12: 1.26-1.29, 2.13: 1.27-1.30, 2.14: 1.28-1.31, 3.0: 1.29-1.32, 3.1: 1.30-1.33,
    3.1.11: 1.31-1.34, 3.2: 1.30-1.33, 3.2.4-3.3: 1.31-1.34, 3.3.5-3.4: 1.32-1.35, 3.5: 1.33-1.36,
    3.6: 1.34-1.37}
  source: argoproj/argo-cd docs/operator-manual/tested-kubernetes-versions.md, at the tag of each release
  date: 2026-12-15
- name: Flux kustomize-controller  # 1.N is part of Flux 2.N
  images: [kustomize-controller, fluxcd/kustomize-controller]
  requires: {0.20-0.35: 1.20+, 1.0: 1.24+, 1.1: 1.25+, 1.2: 1.26+, 1.3-1.4: 1.28+, 1.5: 1.30+,
    1.6: 1.31+, 1.7: 1.32+, 1.8-1.9: 1.33+}
  supports: {1.9: 1.33+}
  source: fluxcd/flux2 cmd/flux/check.go at each tag, and fluxcd/website flux/installation/_index.md
  date: 2026-08-07
- name: Flux v1
  images: [fluxcd/flux]
  retired: Flux 2 replaces it
  source: fluxcd/flux README.md
  date: 2022-11-01
- name: Argo Workflows
  images: [argoproj/workflow-controller, argo-workflow-controller]
  charts: [argo-workflows]
  supports: {3.6.5: 1.28-1.31, 3.7: 1.31-1.33, 4.0: 1.31-1.33, 4.1: 1.34-1.36}
  source: argoproj/argo-workflows hack/k8s-versions.sh, at the tag of each release
  date: 2026-08-21
- name: Reloader
  images: [stakater/reloader]
  charts: [reloader]
  supports: {1.4: 1.19+}
  source: stakater/Reloader README.md
  date: 2026-08-10

# Monitoring
- name: metrics-server
  images: [metrics-server, metrics-server/metrics-server, k8s-metrics-server]
  charts: [metrics-server]
  supports: {0.3: 1.8-1.21, 0.4-0.5: 1.8+, 0.6: 1.25+, 0.7: 1.27+, 0.8: 1.31+, 0.9: 1.34+}
  source: kubernetes-sigs/metrics-server README.md
  date: 2026-08-04
- name: kube-state-metrics  # up to the version of its client-go
  images: [kube-state-metrics]
  charts: [kube-state-metrics]
  supports: {2.3-2.4: <=1.23, 2.5-2.6: <=1.24, 2.7: <=1.25, 2.8-2.9: <=1.26, 2.10: <=1.27,
    2.11: <=1.28, 2.12: <=1.29, 2.13: <=1.30, 2.14: <=1.31, 2.15-2.16: <=1.32, 2.17: <=1.33,
    2.18: <=1.34, 2.19: <=1.35, 2.20: <=1.36, 2.21: <=1.37}
  source: kubernetes/kube-state-metrics README.md, and go.mod at the tag of each release
  date: 2026-12-09
- name: Prometheus Operator
  images: [prometheus-operator]
  charts: [kube-prometheus-stack]
  requires: {0.39-0.83: 1.16+, 0.84+: 1.25+}
  source: prometheus-operator/prometheus-operator Documentation/getting-started/compatibility.md
  date: 2026-08-08
- name: OpenTelemetry Operator
  images: [opentelemetry-operator]
  charts: [opentelemetry-operator]
  supports: {0.60-0.71: 1.19-1.25, 0.72-0.77: 1.19-1.26, 0.78-0.83: 1.19-1.27, 0.84-0.85: 1.19-1.28,
    0.86-0.90: 1.23-1.28, 0.91-0.100: 1.23-1.29, 0.101-0.107: 1.23-1.30, 0.108-0.116: 1.23-1.31,
    0.117-0.127: 1.23-1.32, 0.129: 1.23-1.33, 0.131-0.140: 1.25-1.33, 0.141: 1.25-1.34,
    0.142-0.156: 1.25-1.35, 0.157-0.159: 1.25-1.36, 0.160-0.165: 1.25-1.37}
  source: open-telemetry/opentelemetry-operator docs/getting-started/compatibility.md
  date: 2026-12-03

# Platforms and databases
- name: CloudNativePG
  images: [cloudnative-pg]
  charts: [cloudnative-pg]
  supports: {1.15: 1.21-1.23, 1.16-1.17: 1.22-1.24, 1.18: 1.23-1.27, 1.19: 1.23-1.26, 1.20: 1.24-1.27,
    1.21: 1.25-1.28, 1.22: 1.26-1.28, 1.23: 1.27-1.29, 1.24: 1.28-1.31, 1.25: 1.29-1.32,
    1.26: 1.30-1.33, 1.27: 1.31-1.33, 1.28: 1.32-1.35, 1.29: 1.33-1.35, 1.30: 1.34-1.36,
    1.31: 1.35-1.37}
  source: cloudnative-pg/cloudnative-pg docs/src/supported_releases.md
  date: 2026-12-10
- name: Strimzi
  images: [strimzi/operator]
  charts: [strimzi-kafka-operator]
  requires: {0.32-0.35: 1.19+, 0.36-0.39: 1.21+, 0.40-0.43: 1.23+, 0.44-0.47: 1.25+,
    0.48-0.50: 1.27+, 0.51-1.2: 1.30+}
  source: strimzi/strimzi-kafka-operator CHANGELOG.md
  date: 2026-08-22
- name: KubeVirt
  images: [virt-operator]
  supports: {1.0: 1.25-1.27, 1.1: 1.26-1.28, 1.2: 1.27-1.29, 1.3: 1.28-1.30, 1.4: 1.29-1.31,
    1.5: 1.30-1.32, 1.6: 1.31-1.33, 1.7: 1.32-1.34, 1.8: 1.33-1.35, 1.9: 1.34-1.36}
  source: kubevirt/sig-release releases/k8s-support-matrix.md
  date: 2026-07-22
- name: Knative Serving
  images: [knative.dev/serving/cmd/controller]
  charts: [knative-serving]
  requires: {1.4-1.7: 1.22+, 1.8: 1.23+, 1.9-1.10: 1.24+, 1.11: 1.25+, 1.12: 1.26+, 1.13: 1.27+,
    1.14-1.15: 1.28+, 1.16: 1.29+, 1.17: 1.30+, 1.18: 1.31+, 1.19-1.20: 1.32+, 1.21: 1.33+,
    1.22-1.23: 1.34+}
  source: knative/community mechanics/RELEASE-SCHEDULE.md
  date: 2026-05-04
