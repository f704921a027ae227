"""Login, discovery, lists and dry runs: everything that talks to the API server."""
