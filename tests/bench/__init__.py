"""Benchmarks on a real control plane. `make bench` runs them."""
