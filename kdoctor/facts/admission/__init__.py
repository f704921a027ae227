"""Webhooks and APIServices: whom they intercept, and whether their backends answer."""
