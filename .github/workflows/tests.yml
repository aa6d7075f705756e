name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    name: Linters, types and external tests
    runs-on: ubuntu-latest
    container: debian:bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: bash .ci/run

  containers:
    name: PostgreSQL ${{ matrix.postgres }} in a container
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { postgres: "14", python: "3.11" }
          - { postgres: "18", python: "3.13" }
    env:
      TEST_POSTGRES_IMAGE: postgres:${{ matrix.postgres }}
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: ${{ matrix.python }}
      # Fails without an engine, where the tests would pass on the launcher instead.
      - run: docker pull "$TEST_POSTGRES_IMAGE"
      - run: uv run pytest

  launcher:
    name: The launcher on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    env:
      TEST_POSTGRES_BIN: bundled
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: "3.12"
      - run: uv run pytest
