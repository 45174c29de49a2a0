/**
 * What a backend or a framework's adapter is written against.
 * @module
 */
export { createBackend, readFactoryOptions } from './assembly/create-backend.js';
export { unsupportedKernels } from './assembly/kernel-table.js';
export type { BackendInfo, Driver } from './driver.js';
export { BYTES_PER_ELEMENT, DTYPES, computeDtype, isComplex, isHalf, isInteger } from './dtype.js';
export { describe, invalidArgument } from './errors.js';
export { readHostValues } from './intake/host-values.js';
export { MAX_AXES } from './limits.js';
export type { Derivative, OperandRole } from './ops/definition.js';
export { derivatives } from './ops/index.js';
export { choiceOption, flagOption, numberOption, readOptions } from './options.js';
export type * from './plans/index.js';
export { type PanelSteps, solveAdjoint, solveForward } from './steps/blocked-solve.js';
export { type Segment, segmentSteps, walkSegments } from './steps/checkpoints.js';
export { type ChunkSteps, chunkedLogits } from './steps/chunked-logits.js';
export { dividesByCount, divisorOf } from './steps/divisor.js';
export { type GaussianProcessSteps, gaussianProcessSteps } from './steps/gaussian-process.js';
export { type AnySeriesPlan, type SeriesTask, seriesTask } from './steps/series-task.js';
export { type ProductSteps, splitProduct } from './steps/split-product.js';
export {
  adjoint,
  columnsReversed,
  denseView,
  lowerView,
  oppositeTriangle,
  reversed,
  submatrix,
  transposed,
} from './views/matrix-view.js';
