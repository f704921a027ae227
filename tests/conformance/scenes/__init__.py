"""For each tool, a table of scenes."""
