PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.txt
LAYER := infra/rightsizer_infra/layer

# Each Airflow that MWAA offers: its Amazon and common-compat providers, and the day whose packages go with it.
MWAA_2.10.1 := 8.28.0 1.2.0 2024-09-25
MWAA_2.10.3 := 9.0.0 1.2.1 2024-11-10
MWAA_2.11.0 := 9.8.0 1.7.0 2025-05-25
MWAA_2.11.2 := 9.22.0 1.14.0 2026-03-20
MWAA_3.0.6 := 9.12.0 1.7.3 2025-09-05
MWAA_3.2.1 := 9.25.0 1.14.3 2026-04-25
MWAA_3.3.1 := 9.34.0 1.18.0 2026-08-25
EVERY_AIRFLOW := $(patsubst MWAA_%,.venv/airflow-%/.ready,$(filter MWAA_%,$(.VARIABLES)))

.PHONY: setup demo test quick test-airflow lint reference plugin pins node

setup: .venv/.local

demo: node .venv/.local
	@$(BIN)/rightsizer demo

test: node .venv/.dev .venv/airflow-2.10.1/.ready .venv/airflow-3.3.1/.ready
	@command -v java >/dev/null || echo "Java is not installed: the tests on real Spark are skipped."
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile -m "not spark"
	@# The shaping agent reacts to timing, so real Spark gets the machine to itself.
	$(BIN)/pytest -q -m spark

quick: node .venv/.dev
	$(BIN)/pytest -q --numprocesses 2 -m "not spark" $(addprefix tests/,sizing scripted triage spark config safety_net)

test-airflow: node .venv/.dev $(EVERY_AIRFLOW)
	$(BIN)/pytest -q tests/team/test_airflow.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/.local
	$(BIN)/python -m rightsizer_tools.reference > docs/configuration.md

plugin: .venv/.dev
	$(BIN)/python plugin/build.py

# The layer is pinned for the oldest Python, so that tests can load its twin on any.
pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --no-header --no-annotate pyproject.toml --extra all --group dev \
		--universal --python-version 3.11 -o requirements.txt
	$(BIN)/uv pip compile --quiet --no-header --no-annotate $(LAYER).in --only-binary :all: \
		--python-version 3.11 --python-platform aarch64-manylinux_2_28 -o $(LAYER).txt

node:
	@command -v node >/dev/null || { echo "Node.js is not installed, and CDK needs it. Install version 22 or later."; exit 1; }

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { echo "Python 3.11 or later is needed. Name one with PYTHON=."; exit 1; }
	@echo "Creating .venv ..."
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.txt uv

.venv/.local: pyproject.toml requirements.txt | $(BIN)/uv
	@echo "Installing Rightsizer, CDK, moto and Spark ..."
	@$(INSTALL) --editable ".[local,console]"
	@touch $@

.venv/.dev: .venv/.local
	@echo "Installing the test tools ..."
	@$(INSTALL) --editable ".[all]" --group dev
	@touch $@

.venv/airflow-%/.ready: | $(BIN)/uv
	@echo "Installing Airflow $*, in an environment of its own ..."
	@$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	@$(BIN)/uv pip install --quiet --python $(@D) --exclude-newer $(word 3,$(MWAA_$*)) apache-airflow==$* \
		"apache-airflow-providers-amazon[aiobotocore]==$(word 1,$(MWAA_$*))" \
		apache-airflow-providers-common-compat==$(word 2,$(MWAA_$*))
	@touch $@
