import type { Dtype } from '@loglik/core';
import {
  mapRows,
  shapes,
  thinned,
  withChoices,
  type Case,
  type CaseTable,
  type Rows,
  type Spec,
  type Topic,
} from '../cases/case.js';
import {
  WEIGHT_PATTERNS,
  chooseElementwiseOptions,
  chooseWeight,
  elementwiseTable,
  plantPairs,
  randomWeight,
  type ElementwiseSpec,
} from '../cases/elementwise-loss.js';
import { plantBadLabels } from '../cases/labels.js';
import { lossCall, withCostlyEnd } from '../cases/loss.js';
import { bothSigns, randomShares, saturatedLogits, tailLogits } from '../cases/sigmoid.js';
import { floats, fromValues, type Shape } from '../host-array.js';
import { NUMBER_DTYPES, REAL_DTYPES, smallestPositive, spacingAtOne } from '../precision.js';
import type { Random } from '../random.js';
import { broadcastWeight, elementwiseLoss } from '../reference/elementwise-loss.js';
import { exponentialGrowth, type Outcome } from '../reference/outcome.js';
import { sigmoid, softplus, times } from '../reference/scalars.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { lossOp } from '../tested-op.js';

function reference(call: TestCall): Outcome {
  const posWeightAt = broadcastWeight(arrayAt(call, 0).shape, call.options.posWeight);
  return elementwiseLoss(call, 1, (x, t, index) => {
    const positive = times(t, posWeightAt(index));
    const negative = 1 - t;
    const [positiveLoss, negativeLoss] = [times(positive, softplus(-x)), times(negative, softplus(x))];
    const [down, up] = [times(positive, sigmoid(-x)), times(negative, sigmoid(x))];
    const growth = exponentialGrowth(x);
    return {
      loss: positiveLoss + negativeLoss,
      lossScale: (Math.abs(positiveLoss) + negativeLoss) * growth,
      slope: up - down,
      slopeScale: (up + Math.abs(down)) * growth,
    };
  });
}

interface BinarySpec extends ElementwiseSpec {
  /** A shape, or the number itself. */
  posWeight?: Shape | number;
}

function build(spec: BinarySpec, random: Random): TestCall {
  const { shape, dtype, target = dtype } = spec;
  const operands = [
    withCostlyEnd(random.array(shape, dtype, -6, 6), 60),
    randomShares(shape, target, random),
  ];
  if (operands[1]!.data.length > 1000) operands[1]!.data.fill(0, -1);
  return lossCall(spec, random, shape, operands, {
    weight: randomWeight(spec.weight, spec, random),
    posWeight: randomWeight(spec.posWeight, spec, random),
  });
}

function chooseOptions(choose: Random, spec: BinarySpec): Partial<BinarySpec> {
  return { ...chooseElementwiseOptions(choose, spec), posWeight: chooseWeight(choose, spec) };
}

function badTargets(dtype: Dtype): number[] {
  return [2, -1, -smallestPositive(dtype), 1 + spacingAtOne(dtype), Infinity, -Infinity];
}

/** A posWeight of 0 leaves nothing of a positive target, and a target of 0 nothing of its posWeight. */
function plantSkippedHalves(call: TestCall, { dtype }: Spec): void {
  plantPairs(call, [-Infinity, Infinity, 1.5, NaN], [1, 0.5, 0, 0]);
  call.options.posWeight = fromValues([4], dtype, [0, 0, Infinity, NaN]);
}

function cases(): Case[] {
  const posWeights = mapRows(thinned(WEIGHT_PATTERNS, 2), ({ shape, weight }) => ({
    shape,
    posWeight: weight,
  }));
  const pairs: Rows<BinarySpec> = { quick: shapes([1]), default: [{ shape: [1], posWeight: 3 }] };
  const atLogits = (magnitudesFor: (dtype: Dtype) => number[]): Topic<BinarySpec> => ({
    with: { reduction: 'none' },
    edit: (call, { dtype }) => plantPairs(call, bothSigns(magnitudesFor(dtype)), [0, 1, 0.25, 2 ** -14]),
  });
  const table: CaseTable<BinarySpec> = elementwiseTable({ build, chooseOptions, badTargets });
  return table
    .add('posWeight', posWeights, { with: chooseOptions })
    .add('posWeight dtypes', {
      default: NUMBER_DTYPES.map((weightDtype) => ({ shape: [11, 7], posWeight: [7], weightDtype })),
    })
    .add('tails', pairs, atLogits(tailLogits))
    .add('saturated', pairs, atLogits(saturatedLogits))
    .add(
      'infinite logits',
      pairs,
      atLogits(() => [Infinity]),
    )
    .add(
      'skipped halves',
      { default: shapes([1]) },
      { with: { reduction: 'none' }, edit: plantSkippedHalves },
    )
    .add(
      'bad target of 255',
      { default: [{ shape: [11, 7], target: 'uint8' }] },
      { edit: (call) => plantBadLabels(call, 255) },
    ).cases;
}

export const binaryCrossEntropy = lossOp('binaryCrossEntropy', {
  dtypes: REAL_DTYPES,
  layout: 'elements',
  reference,
  cases,
  smallest: { input: floats([1, 2], [0.5, -1]), target: floats([1, 2], [1, 0]) },
  badValue: { operand: 'target', value: -1 },
  worksInPlace: true,
  takesBooleans: true,
  randomCall: withChoices(build, chooseOptions),
  tileCall: (spec, random) =>
    build({ ...spec, weight: [spec.shape[0]!, 1], posWeight: [spec.shape[1]!] }, random),
});
