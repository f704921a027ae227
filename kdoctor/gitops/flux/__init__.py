"""What Flux makes of Kustomizations, HelmReleases and their sources."""
