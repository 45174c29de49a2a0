import type { Dtype } from '@loglik/core';
import fc from 'fast-check';
import type { Call } from '../../conformance/src/call.js';
import type { Spec } from '../../conformance/src/cases/case.js';
import {
  choleskyInverseBackwardCall,
  choleskyInverseCall,
} from '../../conformance/src/cases/cholesky-inverse.js';
import { choleskySolveBackwardCall, choleskySolveCall } from '../../conformance/src/cases/cholesky-solve.js';
import { choleskyBackwardCall, choleskyCall } from '../../conformance/src/cases/cholesky.js';
import { chooseClassLossOptions, classLossCall } from '../../conformance/src/cases/class-loss.js';
import {
  chooseFocalLabelOptions,
  chooseFocalOptions,
  focalLossCall,
} from '../../conformance/src/cases/focal-loss.js';
import { chooseGaussianOptions, gaussianNllLossCall } from '../../conformance/src/cases/gaussian-nll-loss.js';
import { logSoftmaxBackwardCall, logSoftmaxCall } from '../../conformance/src/cases/log-softmax.js';
import { chooseLossOptions } from '../../conformance/src/cases/loss.js';
import { chooseCheckedOptions, chooseMatrixOptions } from '../../conformance/src/cases/matrices.js';
import {
  chooseMultivariateOptions,
  multivariateCall,
} from '../../conformance/src/cases/multivariate-gaussian-nll-loss.js';
import { sizeOf, type Shape } from '../../conformance/src/host-array.js';
import { MATRIX_DTYPES, REAL_DTYPES } from '../../conformance/src/precision.js';
import { Random } from '../../conformance/src/random.js';
import { suiteNamed, type Suite } from '../../conformance/src/suites.js';

export interface RandomCall {
  suite: Suite;
  spec: Spec;
  build(): Call;
}

const anyAxis = (choose: Random, { shape }: Spec) => ({
  axis: choose.below(2 * shape.length) - shape.length,
});
const withOnes = (choose: Random, shape: Shape): Shape => shape.map((size) => choose.pick([size, size, 1]));

/** Calls of every op, with sizes up to `longest` and the options that the case tables choose from. */
export function randomCalls(longest: number): fc.Arbitrary<RandomCall> {
  const size = fc.oneof(fc.integer({ min: 1, max: 6 }), fc.integer({ min: 1, max: longest }));
  const isAffordable = (shape: number[]) => sizeOf(shape) <= longest ** 3 / 8;
  const anyShape = fc.array(size, { minLength: 1, maxLength: 4 }).filter(isAffordable);
  const matrices = fc
    .tuple(fc.array(fc.nat(5), { maxLength: 2 }), size)
    .map(([batch, n]) => [...batch, n, n]);

  function calls<S extends Spec>(
    op: string,
    dtypes: readonly Dtype[],
    shapes: fc.Arbitrary<number[]>,
    build: (spec: S, random: Random) => Call,
    ...choosers: ((choose: Random, spec: NoInfer<S>) => Partial<NoInfer<S>>)[]
  ): fc.Arbitrary<RandomCall> {
    return fc.record({ dtype: fc.constantFrom(...dtypes), shape: shapes, seed: fc.nat() }).map((base) => {
      const choose = new Random(`${base.seed}`);
      const spec = choosers.reduce(
        (chosen, next) => ({ ...chosen, ...next(choose, chosen) }),
        base as Spec as S,
      );
      return {
        suite: suiteNamed(op),
        spec,
        build: () => build(spec, new Random(`${base.seed}`)),
        [fc.toStringMethod]: () => `${op} ${JSON.stringify(spec)}`,
      };
    });
  }

  const solveOptions = (choose: Random, { shape }: Spec) => ({
    ...chooseCheckedOptions(choose),
    columns: choose.below(20),
    rhsBatch: [choose.below(3) + 1, ...withOnes(choose, shape.slice(0, -2))].slice(choose.below(3)),
  });

  return fc.oneof(
    calls('nllLoss', REAL_DTYPES, anyShape, classLossCall, anyAxis, chooseClassLossOptions),
    calls(
      'crossEntropy',
      REAL_DTYPES,
      anyShape,
      classLossCall,
      anyAxis,
      chooseClassLossOptions,
      (choose) => ({
        labelSmoothing: choose.pick([0, choose.uniform()]),
      }),
    ),
    calls(
      'crossEntropy',
      REAL_DTYPES,
      anyShape,
      classLossCall,
      anyAxis,
      chooseLossOptions,
      (_, { dtype }) => ({ probabilities: dtype }),
    ),
    calls('logSoftmax', REAL_DTYPES, anyShape, logSoftmaxCall, anyAxis),
    calls('logSoftmaxBackward', REAL_DTYPES, anyShape, logSoftmaxBackwardCall, anyAxis),
    calls('focalLoss', REAL_DTYPES, anyShape, focalLossCall, chooseFocalLabelOptions),
    calls('focalLoss', REAL_DTYPES, anyShape, focalLossCall, chooseFocalOptions, (choose, { dtype }) => ({
      dense: dtype,
      gamma: choose.uniform(0, 5),
    })),
    calls(
      'gaussianNllLoss',
      REAL_DTYPES,
      anyShape,
      gaussianNllLossCall,
      chooseGaussianOptions,
      (choose, { shape }) => ({
        target: withOnes(choose, shape),
        variance: choose.pick([withOnes(choose, shape), withOnes(choose, shape), shape.slice(0, -1), 1.5]),
      }),
    ),
    calls('cholesky', MATRIX_DTYPES, matrices, choleskyCall, chooseCheckedOptions),
    calls('choleskyBackward', MATRIX_DTYPES, matrices, choleskyBackwardCall, chooseMatrixOptions),
    calls('choleskyInverse', MATRIX_DTYPES, matrices, choleskyInverseCall, chooseCheckedOptions),
    calls(
      'choleskyInverseBackward',
      MATRIX_DTYPES,
      matrices,
      choleskyInverseBackwardCall,
      chooseCheckedOptions,
    ),
    calls('choleskySolve', MATRIX_DTYPES, matrices, choleskySolveCall, solveOptions),
    calls('choleskySolveBackward', MATRIX_DTYPES, matrices, choleskySolveBackwardCall, solveOptions),
    calls(
      'multivariateGaussianNllLoss',
      ['float32', 'float64'],
      matrices.map((shape) => shape.slice(0, -1)),
      multivariateCall,
      chooseMultivariateOptions,
      (choose) => ({ shared: choose.below(2) === 0 }),
    ),
  );
}
