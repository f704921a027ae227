"""What holds a deletion, and what goes with it."""
