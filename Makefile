PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints constraints.txt
BENCHMARKS := analyze around_networks replay layouts commands signals watch documents web case_queue case_details

# uv compiles nothing unless asked, and without cached bytecode every command starts a second late.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-services lint check-wheel bench bench-services constraints

demo: .venv/base.installed
	$(BIN)/sidewatch demo

test: .venv/dev.installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --dist loadfile -m "not services"

# Installs and starts Kafka, TimescaleDB and Chromium, so it needs root on Debian.
test-services: .venv/dev.installed
	$(BIN)/python -m tests.services

lint: .venv/dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

check-wheel: $(BIN)/uv
	tests/release/check-install.sh

bench: .venv/dev.installed
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name $(FLAGS); done
	if [ "$$(id -u)" = 0 ]; then $(MAKE) bench-services; else echo "Left out, as they need root: make bench-services"; fi

bench-services: .venv/dev.installed
	$(BIN)/python -m tests.services --no-chromium sh -ec \
		'for name in cluster scale grafana; do $(BIN)/python -m benchmarks.$$name $(FLAGS); done'

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header \
		--no-annotate --output-file constraints.txt pyproject.toml

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/base.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --compile-bytecode --editable .
	touch $@

.venv/dev.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[dev]'
	touch $@
