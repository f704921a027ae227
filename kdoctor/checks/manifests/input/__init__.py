"""The `-f` manifests: where they go, which tool applies them, and what they replace."""
