"""Frozen types that every layer shares, and that plugins are written against."""
