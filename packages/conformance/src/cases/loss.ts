import type { Dtype } from '@loglik/core';
import { fromValues, sizeOf, type HostArray, type Shape } from '../host-array.js';
import { NUMBER_DTYPES, REAL_DTYPES, isInteger, lossDtype } from '../precision.js';
import type { Random } from '../random.js';
import { arrayAt, type Delivery, type Options, type Reduction, type TestCall } from '../test-call.js';
import { defined, type CaseTable, type Row, type Spec } from './case.js';

export interface LossSpec extends Spec {
  reduction?: Reduction;
  emptyMean?: 'nan' | 'zero';
  normalizer?: number | Dtype;
  gradOutput?: number | Dtype;
  delivery?: Delivery;
}

const REDUCTIONS = ['none', 'sum', 'mean'] as const;

/** Completes a loss's call with the options of every loss. `termShape` is the shape of the unreduced loss. */
export function lossCall(
  spec: LossSpec,
  random: Random,
  termShape: Shape,
  operands: TestCall['operands'],
  options: Options,
): TestCall {
  const { reduction, emptyMean, normalizer, gradOutput, delivery } = spec;
  const lossShape = reduction === 'none' ? termShape : [];
  const scaleFor = (dtype: Dtype): HostArray =>
    isInteger(dtype) ? random.array(lossShape, dtype, 1, 4) : random.array(lossShape, dtype, 0.5, 1.5);
  return {
    operands,
    options: defined({
      reduction,
      emptyMean,
      normalizer:
        typeof normalizer === 'string' ? fromValues(random.pick([[], [1]]), normalizer, [7.5]) : normalizer,
      ...options,
    }),
    gradOutput: typeof gradOutput === 'string' ? scaleFor(gradOutput) : gradOutput,
    delivery,
  };
}

/** A seeded mix of the options of every loss. */
export function chooseLossOptions(choose: Random, spec: LossSpec): Partial<LossSpec> {
  const wide = lossDtype(spec.dtype);
  const reduction = spec.reduction ?? choose.pick([undefined, ...REDUCTIONS]);
  const isMean = reduction === undefined || reduction === 'mean';
  // Without a loss scale, a large mean's float16 gradients would all round to 0.
  const needsScale = isMean && spec.dtype === 'float16' && sizeOf(spec.shape) > 1000;
  return {
    reduction,
    normalizer: isMean ? choose.pick([undefined, undefined, undefined, 3.3, wide]) : undefined,
    gradOutput: needsScale ? 1024 : choose.pick([undefined, -0.7, wide, wide, spec.dtype]),
    delivery: choose.pick([undefined, undefined, undefined, 'inPlace', 'inPlace', 'fresh', 'host']),
  };
}

/** Each row with each reduction. */
export function everyReduction<R extends object>(rows: readonly R[]): (R & { reduction: Reduction })[] {
  return rows.flatMap((row) => REDUCTIONS.map((reduction) => ({ ...row, reduction })));
}

/** `row` with a divisor of 0, which must not hide a data error. */
export function zeroDivisors<R extends object>(row: R) {
  return {
    quick: [{ ...row, normalizer: 0, emptyMean: 'zero' as const }],
    default: [{ ...row, normalizer: 0 }],
  };
}

/** Makes the last element of a long input costly, so that even a long sum shows whether it was counted. */
export function withCostlyEnd(input: HostArray, value: number): HostArray {
  if (input.data.length > 1000) input.data.fill(value, -1);
  return input;
}

/** Makes a term's `gradOutput` NaN, if it has one to itself. */
export function spoilGradOutput({ gradOutput }: TestCall, term: number): void {
  if (typeof gradOutput === 'object' && gradOutput.shape.length > 0) gradOutput.data[term] = NaN;
}

/** Adds the cases for the options of every loss, on `row`, and on `empty`, which has no terms. */
export function addLossOptionCases<S extends LossSpec>(
  table: CaseTable<S>,
  row: Row<S>,
  empty: Row<S>,
): void {
  const vary = (base: Row<S>, ...settings: Partial<LossSpec>[]): Row<S>[] =>
    settings.map((setting) => ({ ...base, ...setting }));

  table
    .add('defaults', { quick: vary(row, { delivery: 'fresh' }), default: vary(row, { delivery: 'host' }) })
    .add('reductions', { quick: everyReduction([row]) }, { with: { gradOutput: 'float32' } as Partial<S> })
    .add('loss scale', { default: vary(row, { normalizer: 70000, gradOutput: 100000 }) })
    .add(
      'vast normalizer',
      { default: vary(row, { normalizer: 2e38, gradOutput: 1e38 }) },
      { isOrdinary: false },
    )
    .add('normalizer', {
      quick: vary(row, { normalizer: 'int32' }),
      default: vary(
        row,
        { normalizer: -2.5 },
        ...NUMBER_DTYPES.map((normalizer) => ({ normalizer, gradOutput: 2 })),
      ),
    })
    .add('gradOutput', {
      default: REAL_DTYPES.flatMap((gradOutput) =>
        vary(row, { gradOutput }, { gradOutput, reduction: 'none' }),
      ),
    })
    .add('no terms', {
      quick: vary(empty, { emptyMean: 'zero' }),
      default: [
        ...everyReduction([empty]),
        ...vary(empty, { normalizer: 2 }, { emptyMean: 'nan', delivery: 'host' }),
      ],
    })
    .add(
      'divisor 0',
      {
        quick: vary(row, { normalizer: 'float32' }),
        default: vary(
          row,
          { normalizer: 0 },
          { normalizer: 0, emptyMean: 'zero' },
          { normalizer: 'int32', emptyMean: 'zero' },
        ),
      },
      {
        edit(call) {
          if (typeof call.options.normalizer === 'object') call.options.normalizer.data[0] = 0;
          arrayAt(call, 0).data[0] = NaN;
        },
      },
    );
}
