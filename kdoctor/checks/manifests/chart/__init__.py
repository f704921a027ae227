"""What only a Helm chart can tell: its crds/ folder, its hooks, its kubeVersion and its values."""
