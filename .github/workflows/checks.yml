name: checks

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 5 * * 1"

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - {python: "3.11", torch: "2.11.*"}
          - {python: "3.13", torch: "2.14.*"}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: echo "torch==${{ matrix.torch }}" > "$RUNNER_TEMP/constraints.txt"
      - run: PIP_CONSTRAINT="$RUNNER_TEMP/constraints.txt" bash .ci/run
