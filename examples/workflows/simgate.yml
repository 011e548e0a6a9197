on: {pull_request: {}, merge_group: {}, push: {branches: [main]}} # main fills the caches
permissions: {contents: read, pull-requests: write}
jobs:
  simgate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/pytest-simgate@main
        with:
          suite: test_gate.py
          install: pip install -e .
