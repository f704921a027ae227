"""Objects that deploy something else, such as a HelmRelease."""
