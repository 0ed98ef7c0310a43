name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: .ci/run
      - run: .venv/bin/pytest --numprocesses auto --dist loadfile -m slow

  lowest:
    name: the lowest versions that pyproject.toml allows
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install uv
      - run: uv venv
      - run: uv pip install --resolution lowest-direct --editable '.[catboost]'
      # The tools come at their latest, and must leave the libraries as they are.
      - run: uv pip freeze --exclude-editable > "$RUNNER_TEMP/lowest.txt"
      - run: uv pip install --constraint "$RUNNER_TEMP/lowest.txt" --editable '.[dev]'
      - run: .venv/bin/pytest --numprocesses auto --dist loadfile

  other-systems:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
      - if: runner.os == 'macOS'
        run: brew install libomp # LightGBM and XGBoost need it
      - run: pip install --constraint constraints.txt --editable '.[dev]'
      # The default recipe: torch and LightGBM in worker processes, with tracking.
      - run: outfold train dataset.rows=4000 dataset.features=24
      # The other tests rely on POSIX signals, permissions or paths.
      - run: >-
          pytest --numprocesses auto --dist loadfile
          tests/test_api.py tests/test_estimators.py tests/test_notebook.py tests/engine/test_processes.py
          tests/data/test_frames.py tests/blending tests/features tests/metrics tests/models tests/splitters
          tests/tasks
