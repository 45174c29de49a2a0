name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    container: node:20-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          create-args: -c conda-forge actionlint cuda-nvcc=13.0
          init-shell: none
      - name: Run every check
        # The environment is not activated, so that Debian's compilers build the addons.
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          PATH="$PATH:$MAMBA_ROOT_PREFIX/envs/tools/bin" bash .ci/run
