/** All that each of loglik's backends may leave unsupported. */
export const OWN_LACKS = {
  cpu: [],
  wasm: [],
  webgpu: ['float64', 'complex128'],
  cuda: [],
} satisfies Record<string, readonly string[]>;
