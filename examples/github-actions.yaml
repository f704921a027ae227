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
