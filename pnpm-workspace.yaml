packages:
  - packages/*
  - packages/*/npm/*
  - apps/*
  - examples

onlyBuiltDependencies:
  - esbuild
