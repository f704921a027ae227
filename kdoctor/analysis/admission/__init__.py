"""Webhooks and aggregated APIs: what they intercept, and whether they answer."""
