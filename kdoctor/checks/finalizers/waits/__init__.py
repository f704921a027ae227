"""What a finalizer waits for."""
