PYTHON ?= python3
WORKERS ?= auto
BASE ?= origin/main
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n $(WORKERS) -q
INSTALL := $(BIN)/pip install --quiet -c constraints.txt -e
TOOLS := .venv-tools/.installed
CONDA := .venv-tools/bin/python .ci/conda_packages.py
LINTERS := .venv-tools/linters
OPENCV_PACKAGES := libgl1 libglib2.0-0
# For MuJoCo's headless videos.
EGL_PACKAGES := libegl1 libegl-mesa0 libgl1-mesa-dri
# Those that need no simulator, and between them use every dependency.
CORE_TESTS := $(shell sed '/^\#/d' tests/core.txt)
# The other whole runs use every core themselves, and one of their gates is on time.
ONE_CORE_RUNS := tests/whole_runs/test_manual.py tests/whole_runs/test_installed.py

.PHONY: screen gate policies stress monitor preflight test oldest newest whole-runs trials \
	lerobot-trials libero-trials lint bench setup setup-twin setup-simulators

screen: setup-twin
	$(PYTEST) suites/wrist_screen $(ARGS)

gate: setup-twin
	$(PYTEST) suites/renderer_gate --simgate-baseline $(BASE) $(ARGS)

policies: .venv-trials/.installed
	.venv-trials/bin/pytest -n $(WORKERS) -q suites/policy_gate $(ARGS)

stress: setup-simulators
	$(PYTEST) suites/policy_stress $(ARGS)

monitor: setup-twin
	$(PYTEST) suites/command_monitor $(ARGS)

preflight: setup-simulators
	$(PYTEST) suites/twin_preflight $(ARGS)

test: setup
	$(PYTEST) tests --ignore tests/suites --dist loadfile $(ARGS)

oldest: .venv-oldest/.installed
	.venv-oldest/bin/python -m pytest -n $(WORKERS) -q $(CORE_TESTS) $(ARGS)

newest: .venv-newest/.installed
	HF_HUB_OFFLINE=1 .venv-newest/bin/python -m pytest -n $(WORKERS) -q $(CORE_TESTS) \
		tests/lerobot/test_replays.py $(ARGS)

whole-runs: setup
	$(PYTEST) tests/suites $(ONE_CORE_RUNS) --dist loadfile $(ARGS)
	$(BIN)/pytest -q tests/whole_runs $(addprefix --ignore ,$(ONE_CORE_RUNS)) $(ARGS)

trials: setup .venv-trials/.installed
	.venv-trials/bin/pytest -n $(WORKERS) -q tests/trials $(ARGS)

lerobot-trials: setup .venv-lerobot/.installed
	HF_HUB_OFFLINE=1 .venv-lerobot/bin/python -m pytest -q tests/lerobot $(ARGS)

libero-trials: .venv-libero/.installed
	.venv-libero/bin/pytest -q tests/libero $(ARGS)

lint: setup $(LINTERS)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(LINTERS)/bin/actionlint -shellcheck $(LINTERS)/bin/shellcheck \
		$(wildcard .github/workflows/*.yml examples/workflows/*.yml)
	$(LINTERS)/bin/shellcheck .ci/run .ci/environment .ci/debian-packages

bench: setup .venv-lerobot/.installed
	$(BIN)/pytest -q tests/benchmarks $(ARGS)

# .venv grows in three steps, so that a suite installs only what it needs.
setup-twin: .venv/.twin
setup-simulators: .venv/.simulators
setup: .venv/.installed
setup setup-twin setup-simulators:
	@$(BIN)/simgate setup

.venv/.twin: pyproject.toml constraints.txt | $(TOOLS)
	.ci/debian-packages $(OPENCV_PACKAGES)
	.ci/environment .venv torch
	$(INSTALL) '.[maniskill,footage]'
	touch $@

.venv/.simulators: .venv/.twin
	.ci/debian-packages $(EGL_PACKAGES)
	$(INSTALL) '.[maniskill,footage,robosuite]'
	touch $@

.venv/.installed: .venv/.simulators
	$(INSTALL) '.[maniskill,footage,robosuite,dev]'
	touch $@

.venv-trials/.installed: pyproject.toml tests/trials/requirements.txt | $(TOOLS)
	.ci/debian-packages $(OPENCV_PACKAGES) $(EGL_PACKAGES)
	.ci/environment .venv-trials
	.venv-trials/bin/pip install --quiet -r tests/trials/requirements.txt -e .
	touch $@

# LeRobot needs numpy 2 and Python 3.12 or later, and its ALOHA needs labmaze, whose wheels end at
# 3.12. torch comes from conda-forge, which has it without CUDA.
.venv-lerobot/.installed: pyproject.toml tests/lerobot/requirements.txt | $(TOOLS)
	rm -rf .venv-lerobot
	$(CONDA) "$(CURDIR)/.venv-lerobot" 'python 3.12.*' pip 'pytorch 2.13.* cpu*' 'torchvision * cpu*'
	.venv-lerobot/bin/python -m pip install --quiet -r tests/lerobot/requirements.txt -e '.[footage]'
	touch $@

# LIBERO needs robosuite 1.4.
.venv-libero/.installed: pyproject.toml tests/libero/requirements.txt | $(TOOLS)
	.ci/debian-packages $(OPENCV_PACKAGES) $(EGL_PACKAGES)
	.ci/environment .venv-libero torch
	.venv-libero/bin/pip install --quiet -r tests/libero/requirements.txt -e .
	touch $@

# Each floor is pinned exactly, so one that cannot be installed fails and is not quietly raised.
.venv-oldest/.installed: pyproject.toml tests/requirements.txt .ci/floors.py | $(TOOLS)
	rm -rf .venv-oldest
	$(CONDA) "$(CURDIR)/.venv-oldest" "$$(.venv-tools/bin/python .ci/floors.py python)" pip
	.venv-tools/bin/python .ci/floors.py >.venv-oldest/floors.txt
	.venv-oldest/bin/python -m pip install --quiet --only-binary :all: -c .venv-oldest/floors.txt \
		-r tests/requirements.txt -e '.[footage]'
	touch $@

# The newest Python for which conda-forge has torch and torchvision, which LeRobot needs.
.venv-newest/.installed: pyproject.toml tests/requirements.txt | $(TOOLS)
	rm -rf .venv-newest
	$(CONDA) "$(CURDIR)/.venv-newest" 'python 3.14.*' pip 'pytorch * cpu_generic*' 'torchvision * cpu*'
	.venv-newest/bin/python -m pip install --quiet 'lerobot[dataset]' 'numpy>=2' \
		-r tests/requirements.txt -e '.[footage]'
	touch $@

$(LINTERS)/.installed: | $(TOOLS)
	$(CONDA) "$(CURDIR)/$(LINTERS)" 'actionlint 1.7.*' 'shellcheck 0.11.*'
	touch $@

# What builds the other environments. Debian and Ubuntu ship Python without its pip.
$(TOOLS): constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' || \
		{ echo '$(PYTHON) is not Python 3.10 or later: name one with PYTHON=...' >&2; exit 1; }
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || .ci/debian-packages python3-venv
	$(PYTHON) -m venv .venv-tools
	.venv-tools/bin/pip install --quiet -c constraints.txt py-rattler tomli
	touch $@
