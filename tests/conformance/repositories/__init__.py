"""GitOps repositories, each a first commit and a series of merges."""

from tests.conformance.repositories import applications, kustomizations, releases

REPOSITORIES = [each.REPOSITORY for each in (kustomizations, releases, applications)]
