"""What an upgrade deletes, and whom that hurts."""
