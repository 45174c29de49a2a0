/** Each page's name, and its source under packages/. */
export const API_PAGES = {
  core: 'core/src/index.ts',
  cpu: 'cpu/src/index.ts',
  webgpu: 'webgpu/src/index.ts',
  'cuda-node': 'cuda-node/src/index.ts',
  models: 'models/src/index.ts',
  tfjs: 'tfjs/src/index.ts',
  conformance: 'conformance/src/index.ts',
  'core/backend': 'core/src/backend.ts',
};
