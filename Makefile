PYTHON ?= python3
BIN := .venv/bin
LOCK := uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-annotate \
	--custom-compile-command "make lock"

.PHONY: run setup soak test test-model bench lint lock

run: .venv/runtime
	$(BIN)/python manage.py serve $(ARGS)

setup: .venv/runtime .venv/development

test: setup
	$(BIN)/pytest -n auto --maxprocesses 4 -m "not model" $(ARGS)

# MODEL_URL is an OpenAI-compatible server, such as llama.cpp's; MODEL_CSV is a file with an Amount column.
test-model: setup
	$(BIN)/pytest -m model -s tests/test_real_model.py

# ARGS names benchmarks, and none means all. Set DATABASE_URL to a PostgreSQL server: `steps` needs one.
bench: setup .venv/peers/installed
	PEERS_PYTHON=.venv/peers/bin/python $(BIN)/python -m tests.benchmarks $(ARGS)

# ARGS=--embedded needs no servers. Otherwise postgres, redis-server and weed are on the PATH or in SOAK_BIN.
soak: setup
	$(BIN)/python -m tests.soak --seed $(or $(SEED),1) $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/python manage.py makemigrations --check --dry-run

lock:
	$(LOCK) pyproject.toml -o requirements.txt
	$(LOCK) --group dev -c requirements.txt -o requirements-dev.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Process Studio needs Python 3.11 or newer.")'
	$(PYTHON) -m venv .venv

.venv/runtime: requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --require-hashes --no-deps -r requirements.txt
	@touch $@

.venv/development: requirements-dev.txt .venv/runtime
	$(BIN)/python -m pip install --quiet --require-hashes --no-deps -r requirements-dev.txt
	@touch $@

.venv/peers/installed: tests/benchmarks/peers.txt | $(BIN)/python
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet -r tests/benchmarks/peers.txt
	@touch $@
