PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= test sc2
BIN := $(VENV)/bin
INSTALLED := $(EXTRAS:%=$(VENV)/installed-%)
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
DEMO := runs/demo

.PHONY: demo docs test test-wheel

demo: $(INSTALLED)
	$(BIN)/hebbjax simulate --out=$(DEMO)/skirmish.npz --frames=500 --units=60 --spacing=0.5
	$(BIN)/hebbjax evaluate --data=$(DEMO)/skirmish.npz --positions_only
	$(BIN)/hebbjax predict --data=$(DEMO)/skirmish.npz --steps=12 --overwrite \
		--out=$(DEMO)/forecast.gif --out=$(DEMO)/forecast.csv --memory=$(DEMO)/memory.png

docs: $(VENV)/installed-docs
	$(BIN)/zensical build --clean --strict

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/pytest -n 2

test-wheel: $(BIN)/uv
	bash tests/check_wheel.sh $(BIN)

$(VENV)/installed-%: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable ".[$*]"
	$(if $(filter sc2,$*),$(INSTALL) --no-deps pysc2==4.0.0)
	touch $@

$(BIN)/uv:
	test -d $(BIN) || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
