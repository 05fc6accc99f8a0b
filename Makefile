PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

# Without cached bytecode, every command would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo check test quick test-services docs dist check-package bench pin

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements-dev.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c requirements-dev.txt uv torch torchvision
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c requirements-dev.txt -e ".[dev]"
	touch $@

demo: install
	$(BIN)/debate demo

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: check
	$(BIN)/pytest -q -n 2 --dist worksteal

quick: check
	$(BIN)/pytest -q --quick -n 2 --dist worksteal

test-services: install
	$(BIN)/python scripts/services.py test

docs: install
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

dist: install
	$(BIN)/uv build

check-package: install
	$(BIN)/python scripts/check_package.py local
	$(BIN)/python scripts/check_package.py pythons python3.12 python3.13

# INPUT is a file of at least 40 memes, such as Harm-C's annotations/train.jsonl.
# The peers get their own environment, since they would change pinned versions.
INPUT ?= plugins/debate_memes/examples/memes.jsonl
bench: install
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv/peers
	$(BIN)/uv pip install --quiet --python .venv/peers/bin/python -e ".[bench]"
	missed=0; \
	$(BIN)/python -m benchmarks.embedded $(INPUT) --limit 40 --every 8 || missed=1; \
	$(BIN)/python -m benchmarks.families --memes 2 || missed=1; \
	$(BIN)/python -m benchmarks.features || missed=1; \
	.venv/peers/bin/python -m benchmarks.client_cpu || missed=1; \
	$(BIN)/python -m benchmarks.team || missed=1; \
	$(BIN)/python -m benchmarks.page || missed=1; \
	$(BIN)/python -m benchmarks.serve overload || missed=1; \
	$(BIN)/python -m benchmarks.serve throughput $(INPUT) --limit 32 || missed=1; \
	$(BIN)/python -m benchmarks.replicas || missed=1; \
	$(BIN)/python -m benchmarks.media || missed=1; \
	$(BIN)/python -m benchmarks.cost || missed=1; \
	$(BIN)/python -m benchmarks.marking || missed=1; \
	$(BIN)/python -m benchmarks.scale || missed=1; \
	exit $$missed

# Pins what is installed. Torch's build and its GPU libraries are left to each machine.
pin:
	$(BIN)/uv pip freeze --quiet --python $(BIN)/python --exclude-editable \
		| sed 's/+cpu$$//' | grep -Ev '^(nvidia-|cuda-|triton=|pip=)' > requirements-dev.txt
