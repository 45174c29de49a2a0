import type { Dtype, GaussianProcessKernel, GaussianProcessLeaf } from '@loglik/core';
import { generate, type HostArray } from '../host-array.js';
import type { Random } from '../random.js';
import { defined } from './case.js';

export const KERNEL_DTYPES: readonly Dtype[] = ['float32', 'float64'];

const LEAF_TYPES = [
  'rbf',
  'matern12',
  'matern32',
  'matern52',
  'rationalQuadratic',
  'periodic',
  'linear',
  'constant',
] as const;

/** A leaf's type, a sum or product of two leaves, a mix of four, or the largest that is allowed. */
export const KERNEL_KINDS = [...LEAF_TYPES, 'sum', 'product', 'nested', 'largest'] as const;
export type KernelKind = (typeof KERNEL_KINDS)[number];

function randomLeaf(
  type: GaussianProcessLeaf['type'],
  features: number,
  random: Random,
): GaussianProcessLeaf {
  const parameter = (): number => (5 + random.below(12)) / 8;
  const orDefault = <T>(value: T): T | undefined => random.pick([value, value, value, undefined]);
  const some = Array.from({ length: features }, (_, c) => c)
    .filter((c) => c === 0 || random.below(2) === 0)
    .reverse();
  const columns = features > 1 ? random.pick([undefined, some]) : undefined;
  const count = columns?.length ?? features;
  // Many columns would put every point far from every other.
  const length = (): number => parameter() * Math.ceil(Math.sqrt(count) || 1);
  const lengthscale = count > 0 && random.below(2) === 0 ? Array.from({ length: count }, length) : length();
  return defined({
    type,
    variance: type === 'linear' ? parameter() / (1 + count) : orDefault(parameter()),
    columns,
    lengthscale: type === 'linear' || type === 'constant' ? undefined : orDefault(lengthscale),
    alpha: type === 'rationalQuadratic' ? orDefault(parameter()) : undefined,
    period: type === 'periodic' ? orDefault(parameter()) : undefined,
  }) as GaussianProcessLeaf;
}

export function randomKernel(kind: KernelKind, features: number, random: Random): GaussianProcessKernel {
  const of = (type: 'sum' | 'product', ...kinds: KernelKind[]): GaussianProcessKernel => ({
    type,
    terms: kinds.map((each) => randomKernel(each, features, random)),
  });
  if (kind === 'sum' || kind === 'product')
    return of(kind, random.pick(LEAF_TYPES), random.pick(LEAF_TYPES.slice(0, 6)));
  if (kind === 'nested') return of('product', 'sum', 'sum');
  if (kind === 'largest') return of('sum', ...LEAF_TYPES, 'nested', 'product', 'product');
  return randomLeaf(kind, features, random);
}

/** Each fourth point is the one before it again. */
export function repeatPoints({ shape, data }: HostArray): void {
  const features = shape.at(-1)!;
  for (let at = features; at < data.length; at += 4 * features) data.copyWithin(at, at - features, at);
}

/** Moves the points far from the origin: to a Unix time in `float64`. */
export const farPoints = ({ shape, dtype, data }: HostArray): HostArray =>
  generate(shape, dtype, (i) => data[i]! + (dtype === 'float64' ? 1.7e9 : 20_000));

/** The kernels that depend on differences alone. */
export const STATIONARY_KINDS = LEAF_TYPES.slice(0, 6);
