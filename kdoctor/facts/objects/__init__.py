"""What holds for any object: its deletion, its dependents, its writers and its finalizers."""
