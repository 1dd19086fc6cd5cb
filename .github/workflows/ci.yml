name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  everything:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v7
      - uses: mamba-org/setup-micromamba@v3
      - run: git config --global --add safe.directory "$PWD" && bash .ci/run

  newest-python:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.x"
      - run: pip install -e ".[test]" && pytest -n auto
