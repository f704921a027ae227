"""Manifests, configuration and snapshot files."""
