import type { Check } from './check.js';
import { DATA_ERROR_CHECKS } from './data-errors.js';
import { DETERMINISM_CHECKS } from './determinism.js';
import { LIFECYCLE_CHECKS } from './lifecycle.js';
import { MEMORY_CHECKS } from './memory.js';

export const ROBUSTNESS_CHECKS: readonly Check[] = [
  ...DATA_ERROR_CHECKS,
  ...LIFECYCLE_CHECKS,
  ...DETERMINISM_CHECKS,
  ...MEMORY_CHECKS,
];
