"""What holds an object, and what goes with it."""
