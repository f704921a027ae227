"""What has outlived its installation. Each file knows one way to tell."""
