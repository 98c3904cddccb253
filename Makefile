# Each target sets up what it needs in .venv. A fresh machine needs only Python and Rust.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE_SOURCES := Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)

.PHONY: demo test bench lint clean
.NOTPARALLEL:

demo: $(VENV)/.built
	$(BIN)/pairloom demo $(ARGS)

test: $(VENV)/.built $(VENV)/.test
	cargo test --locked -p pairloom-core
	$(BIN)/python -m pytest $(ARGS)

bench: $(VENV)/.built $(VENV)/.test
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(VENV)/.built $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	cargo fmt --all --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/mypy --strict
	$(BIN)/python -m mypy.stubtest --allowlist .ci/stubtest-allowlist.txt pairloom._core

clean:
	rm -rf $(VENV) target python/pairloom/_core.*.so

$(VENV)/.tools:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip 'maturin>=1.9,<2'
	touch $@

# An editable install with the release build of the native module. Cargo reuses what it has built.
INSTALL = PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m pip install -q --no-build-isolation -e

$(VENV)/.built: $(VENV)/.tools pyproject.toml $(NATIVE_SOURCES)
	@echo "Building the native module. The first time takes a few minutes."
	$(INSTALL) .
	touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(VENV)/.built
	$(INSTALL) '.[$*]'
	touch $@
