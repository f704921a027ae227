"""Tests that need no control plane. The folders mirror the package."""
