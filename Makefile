# Each target sets up .venv first. Pass flags like this: make train ARGS="--game alaska"
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal
GPU_RUN = PYTHONPATH="$(CURDIR):$(CURDIR)/agents:$$PYTHONPATH" $(or $(GPU_PYTHON),$(BIN)/python)

.PHONY: train test quick interop gpu lint docs wheel

train: .venv/.core
	$(BIN)/python train.py $(if $(findstring --threads,$(ARGS))$(findstring --resume,$(ARGS)),,--threads all) $(ARGS)

test: .venv/.dev
	$(BIN)/yukon compile
	$(PYTEST) $(ARGS)

quick: .venv/.dev
	$(PYTEST) -m "not slow and not interop and not gpu" $(ARGS)

interop: .venv/.interop
	$(PYTEST) -m interop $(ARGS)

# With an environment that is set up already: make gpu GPU_PYTHON=python
gpu: $(if $(GPU_PYTHON),,.venv/.dev)
	$(GPU_RUN) benchmarks/gpu.py --check
	$(GPU_RUN) -m pytest -m gpu tests/gpu $(ARGS)
	$(GPU_RUN) benchmarks/gpu.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/.dev
	PATH="$(CURDIR)/$(BIN):$$PATH" NO_MKDOCS_2_WARNING=1 mkdocs build

wheel: .venv/.core
	rm -rf build/kernels
	$(BIN)/python -c "import yukon_agents.compiling as c; c.compile_kernels('cpu', 'cuda', wheel_folder='build/kernels')"
	YUKON_WHEEL_KERNELS="$(CURDIR)/build/kernels" $(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

.venv/.core: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile -c constraints.txt -e .
	touch $@

.venv/.dev: .venv/.core
	$(BIN)/pip install --quiet --no-compile -c constraints.txt -e ".[dev]"
	touch $@

.venv/.interop: .venv/.dev
	$(BIN)/pip install --quiet --no-compile -c constraints.txt -e ".[dev,interop]" deepdiff overrides pettingzoo sensai-utils
	# Tianshou asks for an older pandas, which the tests' use of it does not need.
	$(BIN)/pip install --quiet --no-compile -c constraints.txt --no-deps tianshou
	touch $@
