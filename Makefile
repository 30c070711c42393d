PYTHON ?= python3
BIN := .venv/bin

ifneq ($(wildcard ../shared/data),)
export DRAGOMAN_DATA ?= $(abspath ../shared/data)
endif

.PHONY: demo test test-hub benchmarks gpu fuzz lint setup

demo: setup
	$(BIN)/dragoman demo

# A thread that spins while it waits would take a core from another process's tests. Many tests start Python,
# which would compile the source each time wherever it may not write bytecode.
test: setup
	$(BIN)/python -m compileall -q src
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder

test-hub: setup
	$(BIN)/pytest -m hub

benchmarks: setup
	$(BIN)/python -m benchmarks.smoke

gpu: setup
	$(BIN)/pytest tests/training/test_gpu.py tests/workflows/test_train.py
	$(BIN)/python -m benchmarks.training.gpu

fuzz: setup
	$(BIN)/pytest --numprocesses auto --hypothesis-profile=fuzz -m hypothesis

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Dragoman needs Python 3.11 or newer: name one, as in make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
