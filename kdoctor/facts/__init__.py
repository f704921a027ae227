"""What several checks share. Each folder imports only those before it in pyproject.toml."""
