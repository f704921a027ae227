"""Sets of objects, and the tools that manage them."""
