# Each target sets up what it needs in .venv. A fresh machine needs only Python and Rust.

PYTHON ?= python3
VENV ?= .venv
DURATION ?= 600
BIN := $(VENV)/bin
NATIVE_SOURCES := Cargo.toml Cargo.lock $(shell find rust/core rust/python -name '*.rs' -o -name Cargo.toml)

.PHONY: demo test test-threads test-real bench lint fuzz memcheck clean
.NOTPARALLEL:

demo: $(VENV)/.built
	$(BIN)/pairloom demo $(ARGS)

test: $(VENV)/.built $(VENV)/.test
	cargo test --locked -p pairloom-core
	$(BIN)/python -m pytest $(ARGS)

test-threads: $(VENV)/.built $(VENV)/.test
	for threads in 1 2 16; do PAIRLOOM_THREADS=$$threads $(BIN)/python -m pytest $(ARGS) || exit; done

test-real: $(VENV)/.built $(VENV)/.test-real
	cargo test --locked -p pairloom-core --lib -- --ignored
	$(BIN)/python -m pytest $(or $(ARGS),tests/real)

bench: $(VENV)/.built $(VENV)/.test-real
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(VENV)/.built $(VENV)/.test $(VENV)/.lint rust/fuzz/Cargo.lock
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	cargo fmt --all --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --workspace --all-targets -- -D warnings
	cd rust/fuzz && cargo fmt --check && cargo clippy -- -D warnings
	$(BIN)/mypy --strict
	$(BIN)/python -m mypy.stubtest --allowlist .ci/stubtest-allowlist.txt pairloom._core

fuzz: rust/fuzz/Cargo.lock
	$(PYTHON) rust/fuzz/seeds.py
	RUSTC_BOOTSTRAP=1 cargo fuzz run --fuzz-dir rust/fuzz --codegen-units 16 $(TARGET) $(ARGS) -- \
		-max_total_time=$(DURATION) -timeout=60 -len_control=0 \
		$(addprefix -dict=,$(wildcard rust/fuzz/$(TARGET).dict))

memcheck: $(VENV)/.built $(VENV)/.test
	PYTHONMALLOC=malloc valgrind --error-exitcode=1 --fair-sched=yes --undef-value-errors=no \
		--suppressions=rust/fuzz/memcheck.supp $(BIN)/python rust/fuzz/memcheck.py

# The fuzzers start from the versions that the product is built with.
rust/fuzz/Cargo.lock: Cargo.lock
	cp $< $@

clean:
	rm -rf $(VENV) target rust/fuzz/target python/pairloom/_core.*.so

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

$(VENV)/.test $(VENV)/.test-real $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(VENV)/.built
	$(INSTALL) '.[$*]'
	touch $@
