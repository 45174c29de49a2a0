packages:
  - packages/*
  - packages/*/npm/*
  - apps/*
  - examples

onlyBuiltDependencies:
  - esbuild

# The root's file: dependencies serve installs from git (scripts/commands/prepare.ts). Here they are the workspace's.
overrides:
  '@loglik/conformance': workspace:*
  '@loglik/core': workspace:*
  '@loglik/cpu': workspace:*
  '@loglik/cpu-darwin-arm64': workspace:*
  '@loglik/cpu-linux-arm64': workspace:*
  '@loglik/cpu-linux-x64': workspace:*
  '@loglik/cpu-linux-x64-musl': workspace:*
  '@loglik/cpu-win32-x64': workspace:*
  '@loglik/cuda-node': workspace:*
  '@loglik/cuda-node-linux-x64': workspace:*
  '@loglik/models': workspace:*
  '@loglik/tfjs': workspace:*
  '@loglik/webgpu': workspace:*
