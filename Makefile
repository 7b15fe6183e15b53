# Makes the pinned environment in .venv, and calls `sokoban`. docs/start/install.md does without make.

BIN := .venv/bin
SOKOBAN := $(BIN)/sokoban
READY := .venv/.ready
PEERS := builds/peers
# Without the redirection, make before 4.3 would look for a program called `command`.
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(if $(shell command -v $(tool) 2>/dev/null),$(tool))))

export PYTHONNOUSERSITE := 1

.PHONY: help env demo test lint lint-python lint-csharp unity-test build-headless dotnet-player ppo thesis bench

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' Makefile | awk -F: '{ printf "make %-16s%s\n", $$1, $$2 }'

env: $(READY) ## Make the environment

demo: dotnet-player ## Train DQN against the player, and show it beat random play
	$(SOKOBAN) demo

test: dotnet-player ## Run the tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile --quiet

lint: lint-csharp lint-python ## Check the Python and the C#

lint-python: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-csharp: $(READY)
	$(BIN)/python scripts/check_csharp.py

unity-test: $(READY) ## Run the Unity project's own tests in its editor
	$(BIN)/python scripts/unity_test.py

build-headless: $(READY) ## Build the player, with Unity if its editor is found
	$(SOKOBAN) build

dotnet-player: $(READY)
	$(SOKOBAN) build --with dotnet

ppo: build-headless ## Train PPO with the stock mlagents-learn
	$(BIN)/mlagents-learn configs/ppo.yaml --run-id ppo-$$(date +%Y%m%d-%H%M%S)

thesis: build-headless ## Reproduce the thesis, and write its report
	$(SOKOBAN) study configs/studies/thesis.yaml

bench: dotnet-player $(PEERS)/.ready ## Measure speed beside other Sokoban environments
	$(BIN)/python benchmarks/run.py $(PEERS)/bin/python

.venv/.made: environment.yml
	@test -n "$(CONDA)" || { echo "Install micromamba, mamba or conda, then run make again." >&2; exit 1; }
	rm -rf .venv
	$(CONDA) env create --yes --quiet --prefix "$$PWD/.venv" --file environment.yml
# ONNX Runtime would load the system's C++ library, which is too old for a Numba imported after it.
	test "$$(uname)" != Linux || echo 'import ctypes; ctypes.CDLL("libstdc++.so.6")' \
		> .venv/lib/python3.10/site-packages/own-libstdcxx.pth
	touch $@

$(READY): .venv/.made pyproject.toml
	$(BIN)/python -m pip install --quiet --no-deps mlagents==1.1.0 mlagents-envs==1.1.0 --editable .
	touch $@

$(PEERS)/.ready: benchmarks/peers.txt | $(READY)
	$(CONDA) create --yes --quiet --prefix "$$PWD/$(PEERS)" --override-channels -c conda-forge python=3.12 pip
	$(PEERS)/bin/python -m pip install --quiet --requirement benchmarks/peers.txt
	touch $@
