name: renderer gate

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: renderer-gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      SIMGATE_CACHE: /home/runner/.cache/pytest-simgate
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the gates are read from the base branch
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt

      # Each entry inside is named by a hash of what made it, so an older cache is safe to restore.
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/pytest-simgate
            ~/.cache/huggingface
          key: simgate-${{ runner.os }}-${{ hashFiles('constraints.txt', 'fixtures/so101/**') }}
          restore-keys: simgate-${{ runner.os }}-

      - run: make setup

      - name: Decide
        env:
          BASE: origin/${{ github.base_ref }}
        run: >-
          .venv/bin/pytest suites/renderer_gate -n auto -q
          --simgate-baseline "$BASE" --simgate-dir reports/gate

      - name: Show the decision
        if: ${{ !cancelled() && hashFiles('reports/gate/summary.md') != '' }}
        run: cat reports/gate/summary.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: renderer-gate
          path: reports/gate
