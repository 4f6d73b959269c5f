name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v7
        with:
          python-version: "3.10"
          cache: pip
          cache-dependency-path: .github/requirements.txt
      - run: pip install --requirement .github/requirements.txt
      # It finds the real adapters, and starts a server of its own from the runner's PostgreSQL.
      - run: .ci/run

  static:
    name: Build without C
    strategy:
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    env:
      CGO_ENABLED: "0"
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      # This is how pre-commit builds the hooks.
      - run: go install ./...
      - run: dbtpart check --project-dir fixtures/ads
      - run: dbtpart compile --project-dir fixtures/ads --partition 2022-12-16T10

  config:
    name: Check the release and the workflows
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - uses: goreleaser/goreleaser-action@v7
        with:
          version: "~> 2.20"
          args: check
      - run: go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12 .github/workflows/*.yml .github/examples/*.yml
      - run: pipx run pre-commit validate-manifest .pre-commit-hooks.yaml
