# A workflow for .github/workflows/. docs/how-to/ci.md explains it.
name: preflight
on:
  push:
    branches: [main]
permissions:
  actions: read  # the upload needs it in a private repository
  contents: read
  security-events: write
jobs:
  kdoctor:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Install kdoctor
        run: pipx install git+https://example.com/kdoctor.git
      # Log in to the cluster here, as you would for kubectl.
      - name: Annotate the manifests
        run: kdoctor check manifests -f manifests/ -o github
      - name: Check the cluster and the manifests
        if: ${{ !cancelled() }}
        run: kdoctor check -f manifests/ -o markdown >> "$GITHUB_STEP_SUMMARY"
      - name: Point at the lines
        if: ${{ !cancelled() }}
        run: kdoctor check manifests -f manifests/ -o sarif --fail-on never --allow-incomplete > kdoctor.sarif
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        with:
          sarif_file: kdoctor.sarif
