"""Plan, back up, apply, verify and undo: the only code that changes a cluster."""
