"""Typer commands: parse, call, exit."""
