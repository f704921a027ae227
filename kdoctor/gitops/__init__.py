"""Finds what a Flux or Argo CD repository deploys, renders it, and compares two versions of it."""
