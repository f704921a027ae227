"""What happens if some objects go: for an uninstall, for `why`, and for what an upgrade drops."""
