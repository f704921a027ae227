"""What stands in the way of applying a manifest."""
