# Needs Python 3.11 or later, make and git. Everything else is installed inside this checkout.

PYTHON ?= python3
BIN := .venv/bin
PYTHON313 := .cache/python3.13/bin/python3.13
INSTALL := -m pip install --quiet --disable-pip-version-check --no-deps --no-compile
CONSUMERS := examples/*.yaml examples/pipeline/roles.yaml tests/e2e/*.yaml tooling/cfn_settle_tools/demo/shop.yaml

export CFN_SETTLE_CACHE_DIR := $(CURDIR)/.cache
# pip compiles nothing, since few of the modules are used. Python keeps those that it compiles.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help install demo test lint e2e e2e-tools cdk release bench docs lock clean

help: ## List these targets
	@sed -n 's/^\([a-z0-9]*\):.*## /\1|/p' Makefile | awk -F '|' '{printf "make %-9s%s\n", $$1, $$2}'

install: .venv/installed ## Install the pinned tools and the cfn-settle command in .venv

demo: install ## Deploy the pack and an example on a local AWS that has races
	@$(BIN)/cfn-settle demo $(ARGS)

test: install ## Run the fast tests
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: install ## Run ruff, mypy, cfn-lint and cfn-settle check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/cfn-lint template.yaml $(CONSUMERS)
	$(BIN)/cfn-settle check $(CONSUMERS)

# These tests mostly wait, so they get more workers than there are cores. Compiling first keeps
# files from coming and going in the folders that a build copies.
e2e: install e2e-tools ## Run the slow tests: SAM CLI, CDK, release, demo and packaging
	@$(BIN)/python -m compileall -q handlers tooling
	PATH="$(CURDIR)/$(dir $(PYTHON313)):$(CURDIR)/.cache/sam/bin:$$PATH" \
		$(BIN)/python -m pytest tests/e2e --numprocesses 6 --dist loadgroup $(ARGS)

e2e-tools: .cache/sam/installed $(PYTHON313) cdk

cdk: cdk/dist/built ## Build the CDK package's npm tarball and wheel in cdk/dist (needs Node.js)

release: install $(PYTHON313) ## Write a plain template, its zip and checksums to dist/
	$(BIN)/python -m make_release --python $(PYTHON313) dist

bench: install ## Run the benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

docs: install ## Write the generated tables in docs/
	$(BIN)/python -m tests.reference $(ARGS)
	$(BIN)/python -m tests.live.releases

LOCK := uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-annotate \
	--custom-compile-command 'make lock'

lock: ## Pin requirements/ again from pyproject.toml (needs uv)
	$(LOCK) pyproject.toml --extra cli --group dev -c handlers/requirements.txt -o requirements/dev.txt
	$(LOCK) --group ministack -o requirements/ministack.txt
	$(LOCK) --group sam -o requirements/sam.txt

clean: ## Remove all that these targets install and build
	rm -rf .aws-sam .cache .venv dist cdk/dist cdk/lib cdk/node_modules

.venv/installed: requirements/dev.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or later is needed. Name one: make PYTHON=python3.13 ..." >&2; exit 1; }
	@echo "Installing the pinned tools in .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/python $(INSTALL) --require-hashes --requirement requirements/dev.txt
	@$(BIN)/python $(INSTALL) --no-build-isolation --editable .
	@touch $@

# The artifact holds bytecode, so building it takes the Python of the Lambda runtime.
$(PYTHON313):
	@sh tooling/find-python3.13 .cache/python3.13

# The pip of Python 3.13 is there already, and reads an index faster than that of 3.11.
.cache/sam/installed: requirements/sam.txt | $(PYTHON313)
	@echo "Installing the pinned SAM CLI in $(@D)"
	@$(PYTHON) -m venv --clear --without-pip $(@D)
	@PIP_PYTHON=$(@D)/bin/python $(PYTHON313) $(INSTALL) --require-hashes --requirement $<
	@touch $@

cdk/node_modules/.package-lock.json: cdk/package-lock.json
	cd cdk && npm ci --no-audit --no-fund

cdk/dist/built: cdk/node_modules/.package-lock.json cdk/package.json cdk/README.md $(wildcard cdk/src/*.ts)
	rm -rf cdk/dist cdk/lib
	cd cdk && npm run --silent build && npm run --silent package
	@touch $@
