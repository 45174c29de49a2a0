/** The ops that only the CPU backend has kernels for. */
export const CPU_ONLY_OPS = [
  'scoreTokens',
  'klDivergence',
  'ctcLoss',
  'ctcAlign',
  'kernelMatrix',
  'gaussianProcessLoss',
];

const GPU_LACKS = [
  ...CPU_ONLY_OPS.flatMap((op) => [op, `${op}Backward`, `${op}WithGrad`]),
  'tokenLabels',
  'crossEntropy.adjustments',
  'linearCrossEntropy.adjustments',
];

/** All that each of loglik's backends may leave unsupported. */
export const OWN_LACKS = {
  cpu: [],
  wasm: [],
  webgpu: ['float64', 'complex128', ...GPU_LACKS],
  cuda: GPU_LACKS,
} satisfies Record<string, readonly string[]>;
