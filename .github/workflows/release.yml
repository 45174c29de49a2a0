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
      - name: Check the binary on its own platform
        if: matrix.package == 'cpu'
        run: node packages/conformance/dist/cli.js cpu --tier quick
      - name: Keep the binaries' paths
        run: tar -cf binaries.tar packages/${{ matrix.package }}/npm/${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.package }}-${{ matrix.platform }}
          path: binaries.tar

  publish:
    needs: binaries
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
          for tarball in ./tarballs/*-linux-*.tgz ./tarballs/*-darwin-*.tgz ./tarballs/loglik-core-*.tgz; do
            npm publish "$tarball" --access public
            rm "$tarball"
          done
          for tarball in ./tarballs/*.tgz; do npm publish "$tarball" --access public; done
