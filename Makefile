PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= test sc2
BIN := $(VENV)/bin
INSTALLED := $(EXTRAS:%=$(VENV)/installed-%)
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
DEMO := runs/demo

.PHONY: demo test test-wheel

demo: $(INSTALLED)
	$(BIN)/hebbjax simulate --out=$(DEMO)/skirmish.npz --frames=1500 --units=80
	@echo "== The paper's model, trained briefly =="
	$(BIN)/hebbjax train --data=$(DEMO)/skirmish.npz --workdir=$(DEMO)/paper --config=quick \
		--config.model=paper --config.encoder.rule=activity --config.lstm.steps=300
	$(BIN)/hebbjax evaluate --workdir=$(DEMO)/paper
	@echo "== The forecaster =="
	$(BIN)/hebbjax train --data=$(DEMO)/skirmish.npz --workdir=$(DEMO)/model --config=quick
	$(BIN)/hebbjax evaluate --workdir=$(DEMO)/model
	$(BIN)/hebbjax predict --workdir=$(DEMO)/model --data=$(DEMO)/skirmish.npz \
		--out=$(DEMO)/forecast.png --out=$(DEMO)/forecast.gif --overwrite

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
