import { matrixCost } from '../cost.js';
import { type OperandSpec, factors, uniform } from '../operands.js';
import { MATRIX_BATCHES } from '../shapes.js';
import { type TimedMethod, type TimedOp, matrixDtype } from '../timed-op.js';
import { type Workload, workloads } from '../workload.js';

const HEADLINE = 'Cholesky solve';

/** The right-hand side is one column, or n of them. */
const VARIANTS = ['vector', 'square'];

const rightHandSide = ({ variant, shape, dtype }: Workload): OperandSpec =>
  uniform({ shape: variant === 'square' ? shape : shape.with(-1, 1), dtype });

/** The right-hand side's size, in matrices. */
const widthOf = ({ variant, shape }: Workload): number => (variant === 'square' ? 1 : 1 / shape.at(-1)!);

const forward: TimedMethod = {
  variants: VARIANTS,
  input: 'matrices',
  operands: (workload) => [rightHandSide(workload), factors(workload)],
  cost: (workload) =>
    matrixCost(workload, { matrices: 0.5 + 2 * widthOf(workload), cubes: 2 * widthOf(workload) }),
  run: (k, [rhs, factor]) => [k.choleskySolve(rhs, factor)],
  composed: ({ solve }) => ({ solve: (rhs, factor) => [solve(factor, rhs)] }),
};

const backward: TimedMethod = {
  variants: VARIANTS,
  input: 'matrices',
  operands: (workload) => [rightHandSide(workload), rightHandSide(workload), factors(workload)],
  cost: (workload) =>
    matrixCost(workload, { matrices: 1.5 + 3 * widthOf(workload), cubes: 6 * widthOf(workload) }),
  run(k, [gradOutput, rhs, factor]) {
    const { grad, gradFactor } = k.choleskySolveBackward(gradOutput, rhs, factor);
    return [grad, gradFactor];
  },
  composed: ({ add, lower, product, scaled, solve, transposed }, { variant }) => ({
    'closed form'(gradOutput, rhs, factor) {
      const [grad, solved] = [solve(factor, gradOutput), solve(factor, rhs)];
      if (variant === 'square') {
        const outer = product(grad, transposed(solved));
        return [grad, scaled(lower(product(add(outer, transposed(outer)), factor)), -1)];
      }
      const term = (a: typeof grad, b: typeof grad) => product(a, product(transposed(b), factor));
      return [grad, scaled(lower(add(term(grad, solved), term(solved, grad))), -1)];
    },
  }),
};

export const choleskySolve: TimedOp = {
  name: 'choleskySolve',
  headline: HEADLINE,
  methods: { choleskySolve: forward, choleskySolveBackward: backward },
  workloads: (backend) => [
    ...workloads(HEADLINE, 'choleskySolve:vector', matrixDtype(backend), [
      backend === 'wasm' ? 4096 : 65536,
      7,
      7,
    ]),
    ...['choleskySolve', 'choleskySolveBackward'].flatMap((method) =>
      VARIANTS.flatMap((variant) =>
        workloads(HEADLINE, `${method}:${variant}`, matrixDtype(backend), ...MATRIX_BATCHES[backend]),
      ),
    ),
  ],
};
