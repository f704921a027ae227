"""Webhooks and APIServices: what they intercept, whether they answer, and what they refuse."""
