"""Pure reasoning that checks share, a folder a subject."""
