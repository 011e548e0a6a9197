name: pytest-simgate
description: >-
  Runs a pytest-simgate suite as a merge gate. It fails unless the suite is green, writes the job's
  summary, keeps one comment on the pull request and uploads the report.

inputs:
  suite:
    description: The path of the suite's file or folder, from `working-directory`.
    required: true
  install:
    description: >-
      Bash commands that install your project, such as `pip install -e .`. They run in a new virtual
      environment that already has the plugin, unless `python` is set. Install your own code with
      `-e`: a suite that compares with the base refuses an installed copy.
    default: ""
  options:
    description: >-
      More options for pytest, quoted as in a shell, with no expansion. They follow `-q -n auto`, and
      so can override those. The action gives `--simgate-dir`, `--simgate-baseline` and
      `--simgate-require-gates` itself.
    default: ""
  python-version:
    description: >-
      The Python to set up, 3.10 or later. An empty string keeps the job's own `python3`, which must
      have pip.
    default: "3.11"
  python:
    description: >-
      The Python that runs the suite, such as `.venv/bin/python`, if `install` or an earlier step
      makes its own environment. The plugin is installed into it after `install`.
    default: ""
  working-directory:
    description: The folder, from the workspace's root, in which `install` and pytest run.
    default: .
  compare:
    description: >-
      Whether pytest gets `--simgate-baseline`, as a renderer gate needs: `true`, `false`, or `auto`,
      which collects the suite as the base has it to find out.
    default: auto
  name:
    description: >-
      What the comment, the artifact and the caches are named after, in place of the suite's path.
      Give each its own if several jobs run one suite, as in a matrix.
    default: ""
  comment:
    description: >-
      Whether to keep a comment on the pull request, `true` or `false`. It needs the permission
      `pull-requests: write`, which a fork's pull request lacks. Without it, the job only says so.
    default: "true"
  cache:
    description: >-
      Whether to cache pip's downloads, the simgate cache, Hugging Face's downloads and the report's
      history, `true` or `false`. Runs on the default branch save them. Whoever can open a pull
      request can read them, so set `false` if they would hold what such a person may not see.
    default: "true"
  setup:
    description: >-
      Whether to run `simgate setup` after the install, `true` or `false`. It installs Allure's
      generator and, for SAPIEN with no GPU, a software Vulkan driver.
    default: "true"

outputs:
  run-folder:
    description: The path of the run folder, which holds `report.html`, `summary.md` and `junit.xml`.
    value: ${{ steps.prepare.outputs.run }}

# Only the steps that run none of the project's code get the token.
runs:
  using: composite
  steps:
    - if: inputs.python-version != ''
      uses: actions/setup-python@v7
      with:
        python-version: ${{ inputs.python-version }}

    - id: prepare
      name: Find the base
      shell: bash
      run: cd "$GITHUB_ACTION_PATH" && exec python3 -m pytest_simgate.action prepare
      env:
        SIMGATE_ACTION_INPUTS: ${{ toJSON(inputs) }}
        SIMGATE_ACTION_STEPS: ${{ toJSON(steps) }}
        SIMGATE_ACTION_TOKEN: ${{ github.token }}

    - id: restore-pip
      if: steps.prepare.outputs.pip-key != ''
      continue-on-error: true
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.prepare.outputs.pip-path }}
        key: ${{ steps.prepare.outputs.pip-key }}
        restore-keys: ${{ steps.prepare.outputs.pip-key }}

    - id: restore-data
      if: steps.prepare.outputs.data-key != ''
      continue-on-error: true
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.prepare.outputs.data-path }}
        key: ${{ steps.prepare.outputs.data-key }}
        restore-keys: ${{ steps.prepare.outputs.data-key }}

    - id: restore-history
      if: steps.prepare.outputs.history-key != ''
      continue-on-error: true
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.prepare.outputs.history-path }}
        key: ${{ steps.prepare.outputs.history-key }}
        restore-keys: ${{ steps.prepare.outputs.history-key }}

    - id: install
      name: Install
      shell: bash
      run: cd "$GITHUB_ACTION_PATH" && exec python3 -m pytest_simgate.action install
      env:
        SIMGATE_ACTION_INPUTS: ${{ toJSON(inputs) }}
        SIMGATE_ACTION_STEPS: ${{ toJSON(steps) }}

    - id: gate
      name: Run the suite
      shell: bash
      run: cd "$GITHUB_ACTION_PATH" && exec python3 -m pytest_simgate.action gate
      env:
        SIMGATE_ACTION_INPUTS: ${{ toJSON(inputs) }}
        SIMGATE_ACTION_STEPS: ${{ toJSON(steps) }}

    - id: upload
      if: always() && steps.prepare.outputs.run != ''
      continue-on-error: true
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.prepare.outputs.artifact }}
        path: ${{ steps.prepare.outputs.run }}
        if-no-files-found: ignore
        overwrite: true

    - id: report
      name: Write the summary and the comment
      if: always()
      continue-on-error: true
      shell: bash
      run: cd "$GITHUB_ACTION_PATH" && exec python3 -m pytest_simgate.action report
      env:
        SIMGATE_ACTION_INPUTS: ${{ toJSON(inputs) }}
        SIMGATE_ACTION_STEPS: ${{ toJSON(steps) }}
        SIMGATE_ACTION_TOKEN: ${{ github.token }}

    - id: keep
      name: Choose the caches to save
      if: always() && steps.gate.outcome != 'cancelled' && steps.install.outcome == 'success'
      continue-on-error: true
      shell: bash
      run: cd "$GITHUB_ACTION_PATH" && exec python3 -m pytest_simgate.action keep
      env:
        SIMGATE_ACTION_INPUTS: ${{ toJSON(inputs) }}
        SIMGATE_ACTION_STEPS: ${{ toJSON(steps) }}

    - if: always() && steps.keep.outputs.pip-key != ''
      continue-on-error: true
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.prepare.outputs.pip-path }}
        key: ${{ steps.keep.outputs.pip-key }}

    - if: always() && steps.keep.outputs.data-key != ''
      continue-on-error: true
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.prepare.outputs.data-path }}
        key: ${{ steps.keep.outputs.data-key }}

    - if: always() && steps.keep.outputs.history-key != ''
      continue-on-error: true
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.prepare.outputs.history-path }}
        key: ${{ steps.keep.outputs.history-key }}
