PYTHON ?= python3
WORKERS ?= auto
BASE ?= origin/main
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n $(WORKERS) -q
# OpenCV needs the first two, and MuJoCo's headless videos the rest.
DEBIAN_PACKAGES := libgl1 libglib2.0-0 libegl1 libegl-mesa0 libgl1-mesa-dri

.PHONY: screen gate policies stress monitor preflight test whole-runs trials lerobot-trials libero-trials lint bench setup

screen: setup
	$(PYTEST) suites/wrist_screen $(ARGS)

gate: setup
	$(PYTEST) suites/renderer_gate --simgate-baseline $(BASE) $(ARGS)

policies: .venv-trials/.installed
	.venv-trials/bin/pytest -n $(WORKERS) -q suites/policy_gate $(ARGS)

stress: setup
	$(PYTEST) suites/policy_stress $(ARGS)

monitor: setup
	$(PYTEST) suites/command_monitor $(ARGS)

preflight: setup
	$(PYTEST) suites/twin_preflight $(ARGS)

test: setup
	$(PYTEST) tests --dist loadfile $(ARGS)

whole-runs: setup
	$(BIN)/pytest -q tests/whole_runs $(ARGS)

trials: setup .venv-trials/.installed
	.venv-trials/bin/pytest -q tests/trials $(ARGS)

lerobot-trials: setup .venv-lerobot/.installed
	HF_HUB_OFFLINE=1 .venv-lerobot/bin/python -m pytest -q tests/lerobot $(ARGS)

libero-trials: .venv-libero/.installed
	.venv-libero/bin/pytest -q tests/libero $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: setup .venv-lerobot/.installed
	$(BIN)/pytest -q tests/benchmarks $(ARGS)

setup: .venv/.installed
	@$(BIN)/simgate setup

.venv/.installed: pyproject.toml constraints.txt
	.ci/debian-packages $(DEBIAN_PACKAGES)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[maniskill,robosuite,footage,dev]'
	touch $@

.venv-trials/.installed: pyproject.toml tests/trials/requirements.txt
	$(PYTHON) -m venv .venv-trials
	.venv-trials/bin/pip install --quiet -r tests/trials/requirements.txt -e .
	touch $@

# LeRobot needs Python 3.12 and numpy 2. torch comes from conda-forge, which has it without CUDA.
.venv-lerobot/.installed: pyproject.toml tests/lerobot/requirements.txt | .venv/.installed
	rm -rf .venv-lerobot
	$(BIN)/python .ci/conda_packages.py "$(CURDIR)/.venv-lerobot" 'python 3.12.*' pip 'pytorch 2.13.* cpu*' 'torchvision * cpu*'
	.venv-lerobot/bin/python -m pip install --quiet -r tests/lerobot/requirements.txt -e '.[footage]'
	touch $@

# LIBERO needs robosuite 1.4.
.venv-libero/.installed: pyproject.toml tests/libero/requirements.txt
	$(PYTHON) -m venv .venv-libero
	.venv-libero/bin/pip install --quiet -r tests/libero/requirements.txt -e .
	touch $@
