import { matrixCost } from '../cost.js';
import { factors, uniform } from '../operands.js';
import { MATRIX_BATCHES } from '../shapes.js';
import { type TimedMethod, type TimedOp, matrixDtype } from '../timed-op.js';
import { USES_OF_A_FACTOR, workloads } from '../workload.js';

const forward: TimedMethod = {
  input: 'matrices',
  operands: (workload) => [uniform(workload), factors(workload)],
  cost: (workload) => matrixCost(workload, { matrices: 2.5, cubes: 1 }),
  run: (k, [rhs, factor]) => [k.triangularSolve(rhs, factor)],
  composed: ({ solveLower }) => ({ solve: (rhs, factor) => [solveLower(factor, rhs)] }),
};

export const triangularSolve: TimedOp = {
  name: 'triangularSolve',
  methods: { triangularSolve: forward },
  workloads: (backend) =>
    workloads(USES_OF_A_FACTOR, 'triangularSolve', matrixDtype(backend), ...MATRIX_BATCHES[backend]),
};
