name: renderer gate

on:
  pull_request:
  merge_group:
  push:
    branches: [main] # fills the caches

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: renderer-gate-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - uses: ./
        with:
          suite: suites/renderer_gate
          install: make setup-twin
          python: .venv/bin/python
          setup: false # make has run it
