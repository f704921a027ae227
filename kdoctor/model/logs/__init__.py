"""From a container's log to the few redacted lines that are kept of it."""
