"""Reads the command lines of helm and kubectl, and runs only subcommands that cannot write."""
