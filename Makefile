PYTHON ?= python3
BIN := .venv/bin
GPU_SECONDS ?= 570
GPU_TESTS := tests/training/test_packed.py tests/training/test_gpu.py tests/inference/test_device_search.py

ifneq ($(wildcard ../shared/data),)
export DRAGOMAN_DATA ?= $(abspath ../shared/data)
endif

.PHONY: demo test test-slow test-browser test-hub benchmarks gpu fuzz lint setup

demo: setup
	$(BIN)/dragoman demo

# A thread that spins while it waits would take a core from another process's tests. Many tests start Python,
# which would compile the source each time wherever it may not write bytecode.
test: setup
	$(BIN)/python -m compileall -q src
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder

test-slow: setup
	$(BIN)/python -m compileall -q src
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m 'slow and not hub'

test-browser: setup
	$(BIN)/pytest -m browser
	$(BIN)/pytest -m browser --browser firefox tests/server

test-hub: setup
	$(BIN)/pytest -m hub

benchmarks: setup
	$(BIN)/python -m benchmarks.smoke

# It installs nothing, so that it runs offline: with .venv if there is one, and otherwise with $(PYTHON)'s packages.
gpu: GPU_PYTHON := $(if $(wildcard .venv/.installed),$(BIN)/python,$(PYTHON))
gpu: export PYTHONPATH := $(abspath src)$(if $(PYTHONPATH),:$(PYTHONPATH))
gpu:
	@$(GPU_PYTHON) -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "PyTorch finds no CUDA GPU.")'
	began=$$(date +%s); \
	DRAGOMAN_TEST_GPU=1 $(GPU_PYTHON) -m pytest -m gpu $(GPU_TESTS); status=$$?; \
	$(GPU_PYTHON) -m benchmarks.gpu_report --seconds $$(($(GPU_SECONDS) + began - $$(date +%s))) \
		$(if $(EUROPARL),--europarl '$(EUROPARL)') && exit $$status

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
