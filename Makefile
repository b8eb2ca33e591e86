PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint bench

run: $(VENV)/.installed
	$(BIN)/uda-train -m method=source_only,auto backbone=auto out=runs/demo-$$(date +%Y%m%d-%H%M%S)

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.installed-peer
	for benchmark in mcd_step peer_steps method_steps dann_step segmentation_step predict commands sweep; do \
		$(BIN)/python benchmarks/$$benchmark.py || exit; \
	done

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[dev]"
	touch $@ $(VENV)/.installed

# The peer pins libraries that no longer install; its hooks run without them.
$(VENV)/.installed-peer: $(VENV)/.installed-dev
	$(BIN)/pip install -q --no-deps pytorch-adapt==0.0.83 pytorch-metric-learning
	touch $@
