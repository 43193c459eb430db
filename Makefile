# Each target makes the virtual environment that it needs.
PYTHON ?= python3
SOURCES := $(shell find rust/sapwood/src rust/bindings/src -type f) Cargo.lock Cargo.toml

.PHONY: demo test lint format bench pictures packages fuzz

demo: .venv-demo/installed
	.venv-demo/bin/python examples/demo.py

test: .venv/built
	cargo test --locked -p sapwood
	.venv/bin/pytest -q -n 2 --dist loadgroup

lint: .venv/installed
	cargo fmt --all --check
	rustfmt --edition 2024 --check rust/fuzz/fuzz_targets/load.rs
	PYO3_PYTHON=$(CURDIR)/.venv/bin/python cargo clippy --locked --workspace --all-targets -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps -p sapwood
	.venv/bin/ruff format --check .
	.venv/bin/ruff check .
	.venv/bin/mypy

format: .venv/installed
	cargo fmt --all
	.venv/bin/ruff check --fix-only .
	.venv/bin/ruff format .

# `make bench SUITES="forests linear"` runs only those, and EFFORT=long does more work in each.
bench: .venv-bench/installed .venv-adelie/installed
	.venv-bench/bin/python benchmarks/run.py --effort $(or $(EFFORT),standard) $(SUITES)

pictures: .venv/built
	cd docs && ../.venv/bin/python ../tests/test_docs.py tutorial.md

packages:
	PYTHON=$(PYTHON) bash .ci/packages

fuzz:
	mkdir -p rust/fuzz/corpus
	cargo +nightly fuzz run --codegen-units 16 --fuzz-dir rust/fuzz load rust/fuzz/corpus tests/fixtures/v1 -- -max_total_time=$(or $(SECONDS),300)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --upgrade "pip>=25.1"
	.venv/bin/pip install --quiet --group test --group lint
	touch $@

.venv/built: .venv/installed $(SOURCES)
	VIRTUAL_ENV=$(CURDIR)/.venv .venv/bin/maturin develop --quiet --release --extras plot,dask
	touch $@

# These two install the package as users get it.
.venv-demo/installed: pyproject.toml $(SOURCES) $(shell find python -name '*.py')
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet ".[plot]"
	touch $@

.venv-bench/installed: pyproject.toml $(SOURCES) $(shell find python -name '*.py')
	test -d /usr/share/datasets/fashion-mnist || (apt-get update && apt-get install -y dataset-fashion-mnist)
	Rscript -e 'library(glmnet); library(jsonlite); library(ranger)' > /dev/null 2>&1 || \
		(apt-get update && apt-get install -y --no-install-recommends r-cran-glmnet r-cran-jsonlite r-cran-ranger)
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --upgrade "pip>=25.1"
	.venv-bench/bin/pip install --quiet --group bench ".[plot,dask]"
	touch $@

.venv-adelie/installed: pyproject.toml
	$(PYTHON) -m venv .venv-adelie
	.venv-adelie/bin/pip install --quiet --upgrade "pip>=25.1"
	.venv-adelie/bin/pip install --quiet --group adelie
	touch $@
