"""A doctor and preflight checker for Kubernetes."""
