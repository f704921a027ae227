"""Plays a repository: asks `preflight gitops`, merges, and lets the controllers act."""
