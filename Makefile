# Every target sets up what it needs: uv in .tools/, the locked dependencies in .venv/.
PYTHON ?= python3
UV := .tools/uv/bin/uv
BIN := .venv/bin

.PHONY: dev test lint bench rehearse setup

dev: setup
	$(BIN)/bellpull dev $(ARGS)

test: setup
	$(BIN)/pytest -q -n auto --dist loadfile $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m bench $(ARGS)

setup: .venv/.synced

.venv/.synced: pyproject.toml uv.lock | $(UV)
	$(UV) sync --quiet --frozen --all-extras --python $(PYTHON)
	touch $@

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv >&2
