import type { Dtype } from '@loglik/core';
import { floats, generate, integers, type Shape } from '../host-array.js';
import { INTEGER_DTYPES } from '../precision.js';
import type { Random } from '../random.js';
import type { Options, TestCall } from '../test-call.js';
import type { Suite } from '../tested-op.js';
import { defined, shapes, type Rows, type Spec } from './case.js';
import { plantBadLabels } from './labels.js';

/** The options of the ops on a language model's logits. */
export interface TokenSpec extends Spec {
  shift?: boolean;
  attentionMask?: Dtype;
  softcap?: number;
  temperature?: number;
  zLoss?: number;
  gamma?: number;
}

/** Sequences of logits, from a few classes to a row that is split among threads. */
export const TOKEN_SWEEP: Rows<Spec> = {
  quick: shapes([3, 2], [2, 3, 4], [2, 5, 7], [4, 9], [3, 11, 33], [2, 4, 600], [3, 4100], [2, 70001]),
  default: [
    ...shapes([5, 1], [4, 1, 6], [2, 2, 5, 3], [3, 7001, 5], [7, 40, 30], [2, 3, 50257], [2, 151936]),
    ...[8, 15, 16, 17, 63, 64, 65, 255, 1024, 2049, 16385].map((classes) => ({ shape: [2, 4, classes] })),
  ],
  full: shapes([4, 70, 4100], [3, 3, 262143], [40003, 30]),
};

/** With at least 12 positions, for cases that plant special values. */
export const TOKEN_REGIMES: Rows<Spec> = {
  quick: shapes([2, 7, 5], [12, 300]),
  default: shapes([9, 37, 30], [2, 6, 2500], [12, 9001]),
  full: shapes([12, 70001]),
};

export function tokenOptions(spec: TokenSpec, positions: Shape, random: Random): Options {
  const { shift, softcap, temperature, zLoss, gamma } = spec;
  const attentionMask =
    spec.attentionMask &&
    generate(positions, spec.attentionMask, (i) => (i < 2 ? 1 : random.pick([0, 1, 1, 1, 2])));
  return defined({ shift, attentionMask, softcap, temperature, zLoss, gamma });
}

export const chooseMask = (choose: Random): Dtype | undefined => choose.pick([undefined, ...INTEGER_DTYPES]);
export const chooseTemperature = (choose: Random): number | undefined => choose.pick([undefined, 0.7, 2]);

export function chooseSequence(choose: Random, { shape }: Spec): Partial<TokenSpec> {
  return { shift: shape.length > 1 && choose.pick([true, true, false]), attentionMask: chooseMask(choose) };
}

export function chooseLogitScale(choose: Random): Partial<TokenSpec> {
  return { softcap: choose.pick([undefined, 2.5, 30]), temperature: chooseTemperature(choose) };
}

/** `gamma` takes no smoothing. */
export function chooseAdjustments(choose: Random): Partial<TokenSpec> & { labelSmoothing?: number } {
  return {
    ...chooseLogitScale(choose),
    zLoss: choose.pick([undefined, 0.05]),
    ...choose.pick([{}, { labelSmoothing: 0.1 }, { gamma: 2 }, { gamma: 0.5 }]),
  };
}

/** Negative entries, of which the first is the error, although a bad label comes before it. */
export function plantBadMask(call: TestCall, labelsAt?: number): void {
  if (labelsAt !== undefined) plantBadLabels(call, -7, labelsAt);
  const mask = call.options.attentionMask!.data;
  for (const fraction of [0.6, 0.8]) mask[Math.floor(mask.length * fraction)] = -1;
}

/** For a cross-entropy, whose other operands are `more`. */
export function sequenceKernel(...more: TestCall['operands']): Suite['kernel'] {
  return {
    name: 'tokenLabels',
    sample: { operands: [floats([1, 1], [0]), ...more, integers([1], [0])], options: { shift: true } },
    isUsedBy: ({ options }) => Boolean(options.shift || options.attentionMask),
  };
}

export function hasAdjustments({ options }: TestCall): boolean {
  return Boolean(options.softcap || options.temperature || options.zLoss || options.gamma);
}
