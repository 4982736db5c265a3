# Each target sets up what it needs in .venv. All that it asks of the machine is Python 3.11 or newer, with pip.
PYTHON ?= python3
VENV := .venv/bin/python
INSTALL := $(VENV) -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
# The cells of a notebook share a kernel, so each file stays with one worker.
PYTEST := OMP_NUM_THREADS=1 $(VENV) -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile
STUDIES := $(filter-out reports/template%,$(wildcard reports/*.yaml))

.PHONY: reports test lab studies test-studies test-slow notebooks lint $(STUDIES)

# Every notebook on the bundled data: open output/index.html.
reports: .venv/has-ldlib
	$(VENV) -m ldlib run

test: .venv/has-test
	$(PYTEST)

# Its terminal has the `ldlib` command. LAB_OPTIONS go to JupyterLab, as in LAB_OPTIONS=--no-browser.
lab: .venv/has-ldlib
	PATH="$(CURDIR)/.venv/bin:$$PATH" JUPYTER_PREFER_ENV_PATH=1 $(VENV) -m jupyterlab --allow-root --ServerApp.root_dir=. \
		--ServerApp.terminado_settings="shell_command=$${SHELL:-sh}" $(LAB_OPTIONS) notebooks/00_start_here.ipynb

# The real studies, from reports/NAME.yaml to reports/NAME/. Their data are downloaded on first use.
studies: $(STUDIES)

$(STUDIES): .venv/has-ldlib
	$(VENV) -m ldlib run $@ --out $(basename $@)

# Do the committed studies still give their numbers?
test-studies: .venv/has-test
	$(PYTEST) reports

# Long simulations, and installations in clean environments.
test-slow: .venv/has-test
	$(VENV) -m pytest -m slow tests

# Execute the committed notebooks again, after a change that moves their output.
notebooks: .venv/has-ldlib
	$(VENV) -m ldlib.run.refresh $(wildcard notebooks/*.ipynb notebooks/*/*.ipynb)
	$(VENV) tests/parameter_tables.py

lint: .venv/has-lint
	$(VENV) -m ruff check
	$(VENV) -m ruff format --check
	$(VENV) -m mypy --strict ldlib

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("ldlib needs Python 3.11 or newer: try make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

.venv/has-ldlib: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing ldlib in .venv. The first time takes a few minutes."
	$(INSTALL) '.[plink2,vcf]'
	@touch $@

.venv/has-test: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) '.[test]'
	@touch $@ .venv/has-ldlib

.venv/has-lint: .venv/has-test
	$(INSTALL) '.[lint]'
	@touch $@
