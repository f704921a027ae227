"""Workloads: which there are, how they fare, and what they may do."""
