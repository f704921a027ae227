"""What keeps a node from being drained, or its pods from coming back."""
