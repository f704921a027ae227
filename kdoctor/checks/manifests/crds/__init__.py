"""What a changed CRD does to its objects and its users."""
