# A push to main keeps a pull request open with the pending changesets' versions.
# Once that is merged, pushing the tag v<version> builds each platform's binaries and publishes.
name: Release

on:
  push:
    branches: [main]
    tags: ['v*']

permissions:
  contents: read

concurrency: release-${{ github.ref }}

jobs:
  version:
    if: github.ref_type == 'branch'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: pnpm/action-setup@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: pnpm install --frozen-lockfile
      - uses: changesets/action@v1
        with:
          version: pnpm exec changeset version
          title: Version the packages
          commit: Version the packages
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}

  binaries:
    if: github.ref_type == 'tag'
    strategy:
      matrix:
        # The containers set which glibc the binaries need.
        include:
          - { package: cpu, platform: linux-x64, runner: ubuntu-24.04, container: 'node:20-bookworm' }
          - { package: cpu, platform: linux-arm64, runner: ubuntu-24.04-arm, container: 'node:20-bookworm' }
          - { package: cpu, platform: darwin-arm64, runner: macos-15, container: '' }
          - package: cuda-node
            platform: linux-x64
            runner: ubuntu-24.04
            container: nvidia/cuda:13.0.0-devel-ubuntu22.04
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: npm run build -- --filter=@loglik/${{ matrix.package }}
        env:
          LOGLIK_REQUIRE: cpu,nvcc
          LOGLIK_SKIP: wasm
          LOGLIK_CUDA_CARDS: all
      - name: Check the binary on its own platform
        if: matrix.package == 'cpu'
        run: node packages/conformance/dist/cli.js cpu --tier quick
      - name: Keep the binaries' paths
        run: tar -cf binaries.tar packages/${{ matrix.package }}/npm/${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.package }}-${{ matrix.platform }}
          path: binaries.tar

  cross-compile:
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          create-args: -c conda-forge zig=0.15
          init-shell: none
      - run: LOGLIK_SKIP=cpu,wasm npm run build -- --filter=@loglik/cpu
      - run: ZIG="$MAMBA_ROOT_PREFIX/envs/tools/bin/zig" npm run build:cross --prefix packages/cpu
      - run: tar -cf binaries.tar packages/cpu/npm/win32-x64 packages/cpu/npm/linux-x64-musl
      - uses: actions/upload-artifact@v4
        with:
          name: cpu-cross-compiled
          path: binaries.tar

  check-cross-compiled:
    needs: cross-compile
    strategy:
      matrix:
        include:
          - { runner: windows-2025, container: '' }
          - { runner: ubuntu-24.04, container: 'node:20-alpine' }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      LOGLIK_SKIP: cpu,wasm,cuda
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        if: matrix.container == ''
        with:
          node-version: 20
      - uses: actions/download-artifact@v4
        with:
          name: cpu-cross-compiled
      - run: tar -xf binaries.tar
      - run: node scripts/main.mjs build --filter=@loglik/cpu
      - run: node packages/conformance/dist/cli.js cpu --tier quick

  publish:
    needs: [binaries, check-cross-compiled]
    runs-on: ubuntu-24.04
    container: node:24-bookworm
    # npm trusts this workflow's identity, so there is no token. That takes npm 11.5.1, which Node 24 has.
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the packages' version
        run: test "$GITHUB_REF_NAME" = "v$(node -p "require('./packages/core/package.json').version")"
      - uses: actions/download-artifact@v4
        with:
          path: build/binaries
      - run: for archive in build/binaries/*/binaries.tar; do tar -xf "$archive"; done
      - run: npm run pack -- --release
      - name: Publish, with each binary before the package that needs it
        run: |
          for tarball in ./tarballs/*-linux-*.tgz ./tarballs/*-darwin-*.tgz ./tarballs/*-win32-*.tgz ./tarballs/loglik-core-*.tgz; do
            npm publish "$tarball" --access public
            rm "$tarball"
          done
          for tarball in ./tarballs/*.tgz; do npm publish "$tarball" --access public; done
