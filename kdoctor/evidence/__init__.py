"""Reasoning that checks share. Pure, like the checks."""
