"""Find checks, gather their inputs, run them, link causes and apply ignores."""
