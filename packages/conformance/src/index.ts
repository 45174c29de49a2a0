export type { Tier } from './cases/case.js';
export { METHOD_DTYPES } from './ops/index.js';
export type { Counts, Failure, Report } from './report.js';
export { runConformance, runVariants } from './run.js';
export type { BackendFactory, ConformanceOptions, Progress, Variant } from './run.js';
