import type { GaussianProcessKernel, GaussianProcessLeaf } from '@loglik/core';
import { INEXACT } from './outcome.js';

/** A kernel's value for two points, and its derivative by each parameter. */
export interface KernelValue {
  value: number;
  scale: number;
  slopes: number[];
}

export type Kernel = (a: Float64Array, b: Float64Array) => KernelValue;

/** A function of the squared distance, and its derivative by that. */
type Profile = (square: number) => [value: number, slope: number];

/** With s = √(order · square), the value is exp(-s) · `value`(s), and the slope -exp(-s) · `slope`(s) · order / 2. */
function matern(order: number, value: (s: number) => number, slope: (s: number) => number): Profile {
  return (square) => {
    const s = Math.sqrt(order * square);
    return [Math.exp(-s) * value(s), (-Math.exp(-s) * slope(s) * order) / 2];
  };
}

function profileOf(leaf: GaussianProcessLeaf): Profile {
  switch (leaf.type) {
    case 'matern12':
      // At a distance of 0 the slope is multiplied by 0.
      return matern(
        1,
        () => 1,
        (s) => (s > 0 ? 1 / s : 0),
      );
    case 'matern32':
      return matern(
        3,
        (s) => 1 + s,
        () => 1,
      );
    case 'matern52':
      return matern(
        5,
        (s) => 1 + s + (s * s) / 3,
        (s) => (1 + s) / 3,
      );
    case 'rationalQuadratic':
      return (square) => {
        const { alpha = 1 } = leaf;
        const value = Math.exp(-alpha * Math.log1p(square / (2 * alpha)));
        return [value, -value / (2 + square / alpha)];
      };
    default: {
      const rate = leaf.type === 'periodic' ? 2 : 0.5;
      return (square) => [Math.exp(-rate * square), -rate * Math.exp(-rate * square)];
    }
  }
}

function leafOf(leaf: GaussianProcessLeaf, features: number): Kernel {
  const { type, variance = 1 } = leaf;
  const columns = Array.from(leaf.columns ?? Array(features).keys());
  if (type === 'constant') return () => ({ value: variance, scale: variance, slopes: [1] });
  if (type === 'linear') {
    return (a, b) => {
      const dot = columns.reduce((total, c) => total + a[c]! * b[c]!, 0);
      const scale = variance * columns.reduce((total, c) => total + Math.abs(a[c]! * b[c]!), 0);
      return { value: variance * dot, scale, slopes: [dot] };
    };
  }
  const {
    lengthscale = 1,
    alpha = 1,
    period = 1,
  } = leaf as { lengthscale?: number | number[]; alpha?: number; period?: number };
  const lengths = [lengthscale].flat();
  const profile = profileOf(leaf);
  return (a, b) => {
    const byLength = lengths.map(() => 0);
    let [square, byPeriod, ofAngles] = [0, 0, 0];
    columns.forEach((c, i) => {
      const place = i % lengths.length;
      const length = lengths[place]!;
      const angle = (Math.PI * (a[c]! - b[c]!)) / period;
      const part = ((type === 'periodic' ? Math.sin(angle) : a[c]! - b[c]!) / length) ** 2;
      square += part;
      byLength[place]! -= (2 * part) / length;
      byPeriod -= (Math.sin(2 * angle) * angle) / period / length ** 2;
      if (type === 'periodic') ofAngles += Math.abs(angle) / length ** 2;
    });
    const [value, slope] = profile(square);
    const slopes = [value, ...byLength.map((each) => variance * slope * each)];
    const u = square / (2 * alpha);
    if (type === 'rationalQuadratic') slopes.push(variance * value * (u / (1 + u) - Math.log1p(u)));
    if (type === 'periodic') slopes.push(variance * slope * byPeriod);
    return {
      value: variance * value,
      scale: variance * (value - (slope * (square + ofAngles)) / 16) + INEXACT,
      slopes,
    };
  };
}

function add(x: KernelValue, y: KernelValue): KernelValue {
  return { value: x.value + y.value, scale: x.scale + y.scale, slopes: [...x.slopes, ...y.slopes] };
}

function multiply(x: KernelValue, y: KernelValue): KernelValue {
  const slopes = [...x.slopes.map((slope) => slope * y.value), ...y.slopes.map((slope) => slope * x.value)];
  return { value: x.value * y.value, scale: x.scale * y.scale + INEXACT, slopes };
}

export function kernelOf(kernel: GaussianProcessKernel, features: number): Kernel {
  if (!('terms' in kernel)) return leafOf(kernel, features);
  const terms = kernel.terms.map((term) => kernelOf(term, features));
  return (a, b) => terms.map((term) => term(a, b)).reduce(kernel.type === 'sum' ? add : multiply);
}

/** The rows of a set of points. */
export const pointsOf = (data: Float64Array, count: number, features: number): Float64Array[] =>
  Array.from({ length: count }, (_, i) => data.subarray(i * features, (i + 1) * features));
