# Each target makes the virtual environment that it needs.
PYTHON ?= python3
SOURCES := $(shell find rust/sapwood/src rust/bindings/src -type f) Cargo.lock Cargo.toml

# The targets that use the package as users get it share one wheel. WHEEL=FILE names a finished one.
WHEEL_FILE = $(or $(abspath $(WHEEL)),$$(ls $(CURDIR)/target/wheel/*.whl))
WHEEL_BUILT = $(or $(WHEEL),target/wheel/built)
# Its version is the same from one build to the next, so pip must be told to replace it.
install_wheel = $(1)/bin/pip install --quiet --force-reinstall --no-deps "$(WHEEL_FILE)" && \
	$(1)/bin/pip install --quiet "$(WHEEL_FILE)[$(2)]"
ALL_EXTRAS := cli,plot,dask,onnx

.PHONY: demo test test-arm test-oldest test-newest lint format docs
.PHONY: bench survey pictures packages fuzz

demo: .venv-demo/installed
	.venv-demo/bin/python examples/demo.py

test: .venv/built
	cargo test --locked -p sapwood --features arrow
	.venv/bin/pytest -q -n 2 --dist loadgroup
	.venv/bin/python -m mypy.stubtest --mypy-config-file pyproject.toml --allowlist tests/stubtest.txt sapwood._core

test-arm:
	bash .ci/test-arm $(ARGS)

test-oldest: .venv-tools/installed $(WHEEL_BUILT)
	.venv-tools/bin/uv venv --quiet --clear --python $(PYTHON) .venv-oldest
	.venv-tools/bin/uv pip install --quiet --python .venv-oldest --resolution lowest-direct \
		--only-binary :all: --requirements pyproject.toml --all-extras --group test "$(WHEEL_FILE)"
	.venv-oldest/bin/pytest -q -n 2 --dist loadgroup $(ARGS)

# `make test-newest PYTHON=python3.15`
test-newest: .venv-tools/installed $(WHEEL_BUILT)
	.venv-tools/bin/uv venv --quiet --clear --python $(PYTHON) .venv-newest
	.venv-tools/bin/uv pip install --quiet --python .venv-newest \
		--requirements pyproject.toml --all-extras --group test "$(WHEEL_FILE)"
	.venv-newest/bin/pytest -q -n 2 --dist loadgroup $(ARGS)

lint: .venv/installed
	cargo fmt --all --check
	rustfmt --edition 2024 --check rust/fuzz/fuzz_targets/*.rs
	PYO3_PYTHON=$(CURDIR)/.venv/bin/python cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked -p sapwood --no-default-features --features example-csv --lib --examples -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps -p sapwood --features arrow
	.venv/bin/ast-grep scan --rule rust/layers.yml rust
	.venv/bin/ruff format --check .
	.venv/bin/ruff check .
	.venv/bin/mypy
	PYTHONPATH=python .venv/bin/lint-imports --no-cache

format: .venv/installed
	cargo fmt --all
	.venv/bin/ruff check --fix-only .
	.venv/bin/ruff format .

docs: .venv-docs/installed
	.venv-docs/bin/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs/site . target/docs
	@echo "Open target/docs/README.html"

# `make bench SUITES="forests linear"` runs only those, and EFFORT=long does more work in each.
bench: .venv-bench/installed .venv-adelie/installed
	.venv-bench/bin/python benchmarks/run.py --effort $(or $(EFFORT),standard) $(SUITES)

# It goes on where it stopped. `make survey ARGS=--help` lists the options.
survey: .venv-survey/installed
	.venv-survey/bin/python survey/run.py $(ARGS)

pictures: .venv/built
	cd docs && ../.venv/bin/python ../tests/test_docs.py tutorial.md

packages: .venv-tools/installed $(WHEEL_BUILT)
	PYTHON=$(PYTHON) bash .ci/packages "$(WHEEL_FILE)" $(FROM)

FUZZ = cargo +nightly fuzz run --codegen-units 16 --fuzz-dir rust/fuzz
FUZZ_TIME = -max_total_time=$(or $(SECONDS),300)
fuzz:
	mkdir -p rust/fuzz/corpus/load rust/fuzz/corpus/formula
	$(FUZZ) load rust/fuzz/corpus/load tests/fixtures/v* tests/fixtures/migration -- $(FUZZ_TIME)
	$(FUZZ) formula rust/fuzz/corpus/formula -- $(FUZZ_TIME)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --upgrade "pip>=25.1"
	.venv/bin/pip install --quiet --group test --group lint
	touch $@

.venv/built: .venv/installed $(SOURCES)
	VIRTUAL_ENV=$(CURDIR)/.venv .venv/bin/maturin develop --quiet --release --extras $(ALL_EXTRAS)
	touch $@

.venv-tools/installed:
	$(PYTHON) -m venv .venv-tools
	.venv-tools/bin/pip install --quiet "maturin>=1.9.4,<2" uv
	touch $@

# Unlike pip, maturin lets Cargo show its progress.
target/wheel/built: .venv-tools/installed pyproject.toml $(SOURCES) $(shell find python -name '*.py')
	@echo "Compiling the Rust core. The first time takes a few minutes."
	rm -rf target/wheel
	.venv-tools/bin/maturin build --release --interpreter $(PYTHON) --out target/wheel
	touch $@

.venv-demo/installed: $(WHEEL_BUILT)
	$(PYTHON) -m venv .venv-demo
	$(call install_wheel,.venv-demo,plot)
	touch $@

.venv-docs/installed: pyproject.toml $(WHEEL_BUILT)
	$(PYTHON) -m venv .venv-docs
	.venv-docs/bin/pip install --quiet --upgrade "pip>=25.1"
	.venv-docs/bin/pip install --quiet --group docs
	$(call install_wheel,.venv-docs,$(ALL_EXTRAS))
	touch $@

# A new build makes the findings of the old one stale.
.venv-survey/installed: pyproject.toml $(WHEEL_BUILT)
	$(PYTHON) -m venv .venv-survey
	.venv-survey/bin/pip install --quiet --upgrade "pip>=25.1"
	.venv-survey/bin/pip install --quiet --group survey
	$(call install_wheel,.venv-survey,plot)
	rm -rf target/survey
	touch $@

.venv-bench/installed: pyproject.toml $(WHEEL_BUILT)
	test -d /usr/share/datasets/fashion-mnist || (apt-get update && apt-get install -y dataset-fashion-mnist)
	Rscript -e 'library(glmnet); library(jsonlite); library(ranger)' > /dev/null 2>&1 || \
		(apt-get update && apt-get install -y --no-install-recommends r-cran-glmnet r-cran-jsonlite r-cran-ranger)
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --upgrade "pip>=25.1"
	.venv-bench/bin/pip install --quiet --group bench
	$(call install_wheel,.venv-bench,$(ALL_EXTRAS))
	touch $@

.venv-adelie/installed: pyproject.toml
	$(PYTHON) -m venv .venv-adelie
	.venv-adelie/bin/pip install --quiet --upgrade "pip>=25.1"
	.venv-adelie/bin/pip install --quiet --group adelie
	touch $@
