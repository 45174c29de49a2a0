# What is too slow for every push: the stress tier, the Python peers, the thread sanitizer, and the builds for other platforms and for every GPU.
name: Nightly

on:
  schedule:
    - cron: '23 2 * * *'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  stress:
    runs-on: ubuntu-24.04
    container: node:20-bookworm
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          create-args: -c conda-forge cuda-nvcc=13.0 zig=0.15 python=3.12 pytorch-cpu torchvision=*=cpu* jaxlib=*=cpu* jax optax
          init-shell: none
      - name: Build everything, and run the stress tier
        env:
          LOGLIK_REQUIRE: cpu,wasm,webgpu,browser,nvcc
          LOGLIK_MAY_SKIP: cuda
          LOGLIK_CUDA_CARDS: all
        # The environment is not activated, so that Debian's compilers build the addons.
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          export PATH="$PATH:$PWD/node_modules/.bin:$MAMBA_ROOT_PREFIX/envs/tools/bin"
          node scripts/main.mjs setup arm64
          npm run test:stress
          LOGLIK_PYTHON="$MAMBA_ROOT_PREFIX/envs/tools/bin/python" npm test -- packages/bench
          npm run test:tsan --prefix packages/cpu
          npm run build:arm64 --prefix packages/cpu
          npm run build:cross --prefix packages/cpu
