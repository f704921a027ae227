# A workflow for .github/workflows/. docs/how-to/ci.md explains it.
name: preflight
on:
  pull_request:
permissions:
  contents: read
jobs:
  kdoctor:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # Log in to the cluster here, as you would for kubectl, or give `flags: --offline`.
      - uses: example/kdoctor@main  # where you keep kdoctor
        with:
          command: kubectl apply -f manifests/ --server-side
  # Or, if Flux or Argo CD deploys this repository:
  gitops:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2  # the merge of the pull request, whose first parent is its base
      - uses: example/kdoctor@main
        with:
          command: gitops --base HEAD^
          flags: --offline  # or log in to the cluster first
