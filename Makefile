PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-operations pack install lint bench lock messages

run: install
	@exec $(BIN)/python manage.py serve

test: install
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile

# Faults, proxies and packaging, on services that the tests start and stop: see .ci/run.
test-operations: install
	$(BIN)/python -m pytest tests/operations

# For a site with no internet, on this kind of machine and this version of Python.
PACK ?= dist/skilldesk-offline
pack: install
	rm -rf $(PACK)/wheels $(PACK)/cache
	$(BIN)/python -m pip wheel --quiet --disable-pip-version-check -c requirements.txt -w $(PACK)/wheels .
	mkdir -p $(PACK)/cache/encoders
	model=$$($(BIN)/python manage.py fetch_embedding_model) && cp -R "$$model" $(PACK)/cache/encoders/

install: $(VENV)/installed

$(VENV)/installed: requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "skilldesk needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --disable-pip-version-check -r requirements.txt
	@touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

bench: install .venv-peers/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements.txt -r bench/requirements.txt
	$(BIN)/python -m bench.streaming
	$(BIN)/python -m bench.streaming --streams 300 --https
	$(BIN)/python -m bench.streaming --streams 300 --agent assistant
	$(BIN)/python -m bench.routing
	$(BIN)/python -m bench.mcp
	$(BIN)/python -m bench.history
	$(BIN)/python -m bench.agents
	$(BIN)/python -m bench.push
	$(BIN)/python -m bench.publish_check
	$(BIN)/python -m bench.admin
	$(BIN)/python -m bench.interfaces
	$(BIN)/python -m bench.scale

# semantic-router's dependencies conflict with ours.
.venv-peers/installed: bench/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --disable-pip-version-check -r bench/peers.txt
	@touch $@

# Needs uv. One lock serves every platform and Python version.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate \
		--custom-compile-command 'make lock' pyproject.toml -o requirements.txt

# Needs GNU gettext. The compiled catalogue is committed, so that users do not.
messages: install
	$(BIN)/python manage.py makemessages -l ko --no-location --no-obsolete --no-wrap -i tests -i bench
	msgfmt --check -o locale/ko/LC_MESSAGES/django.mo locale/ko/LC_MESSAGES/django.po
