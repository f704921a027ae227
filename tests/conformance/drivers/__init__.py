"""For each tool, how to run it and how to tell that it has finished."""
