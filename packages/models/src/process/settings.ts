import { describe, invalidArgument } from '@loglik/core/backend';
import { columnOf } from '../data/table.js';
import type { Precision } from '../fit/device.js';
import type { Field, Parameter } from './kernel.js';
import { type Observations, OP } from './observations.js';
import { strongestPeriod } from './period.js';

/** One number that a fit may change, in the data's units. The kernel's come first, and the noise is last. */
export interface Setting {
  readonly field: Field | 'noise';
  /** What it is on the device, for each 1 in the data's units. */
  readonly factor: number;
  readonly given: number | undefined;
  /** What the data's own scales suggest. */
  readonly typical: number;
  readonly least: number;
  readonly most: number;
  /** Whether it is a distance in x. */
  readonly isDistance: boolean;
  /** A change in its logarithm that matters about as much as 1 does in a variance's. */
  readonly stride: number;
  readonly isFree: boolean;
}

const REACH = 1e7;
/** As a share of the variance of y. */
const LEAST_NOISE: Readonly<Record<Precision, number>> = { float32: 1e-5, float64: 1e-10 };

/** `true` for all, or parameters by name: `'noise'`, a field such as `'period'`, or a path such as `'terms[1].period'`. */
export type Fixed = boolean | string | readonly string[];

function readFixed(given: unknown, parameters: readonly Parameter[]): boolean[] {
  const names = [...parameters.map(({ name }) => `kernel.${name}`), 'noise'];
  if (given == null || typeof given === 'boolean') return names.map(() => given === true);
  const dotted = (name: string): string => `.${name.replaceAll('[', '.').replaceAll(']', '')}.`;
  const isFixed = names.map(() => false);
  for (const entry of Array.isArray(given) ? (given as unknown[]) : [given]) {
    const path = dotted(typeof entry === 'string' ? entry : '');
    const matches = names.map((name) =>
      path.startsWith('.terms.') ? dotted(name).startsWith(`.kernel${path}`) : dotted(name).includes(path),
    );
    if (!matches.includes(true)) {
      const known = [...new Set(names.map((name) => name.replace(/^kernel\.|\[\d+\]$/g, '')))].join(', ');
      throw invalidArgument(
        OP,
        `fixed must list parameters by name, and got ${describe(entry)}; there are ${known}`,
      );
    }
    matches.forEach((isMatch, i) => (isFixed[i] ||= isMatch));
  }
  return isFixed;
}

function spreadOf({ columnMoments }: Observations, columns: readonly number[]): number {
  return Math.hypot(...columns.map((j) => columnMoments.spreads[j]!));
}

function typicalOf(data: Observations, { leaf, field, columns, hasUnits, shares, value }: Parameter): number {
  if (field === 'variance')
    return (
      (hasUnits ? data.unit ** 2 : 1) / shares / ((leaf.type === 'linear' && data.meanSquare(columns)) || 1)
    );
  if (field === 'period') return value ?? strongestPeriod(columnOf(data.x, columns[0]!), data.values);
  if (field === 'alpha' || leaf.type === 'periodic') return 1;
  return spreadOf(data, columns) * Math.sqrt((leaf.columns?.length ?? data.x.columns) / columns.length) || 1;
}

/** Of the variances that a product multiplies, one free one does the work of all. */
function isRedundant(
  { field, hasUnits, shares, path }: Parameter,
  parameters: readonly Parameter[],
  isFixed: boolean[],
): boolean {
  if (field !== 'variance' || hasUnits || shares > 1) return false;
  const first = path.replace(/\[\d+\]\.$/, '[0].');
  const partners = parameters.flatMap((other, i) =>
    other.field === 'variance' && other.path.startsWith(first) ? [i] : [],
  );
  return first !== path && partners.every((i) => !isFixed[i]);
}

export function settingsOf(
  data: Observations,
  parameters: readonly Parameter[],
  noise: number | undefined,
  fixed: unknown,
): Setting[] {
  const isFixed = readFixed(fixed, parameters);
  const variance = data.unit ** 2;
  const ofKernel = parameters.map((parameter, i): Setting => {
    const { field, leaf, value, hasUnits, columns } = parameter;
    const typical = typicalOf(data, parameter);
    const cycles = (4 * spreadOf(data, columns)) / typical;
    return {
      field,
      factor: field === 'variance' && hasUnits ? 1 / variance : 1,
      given: value,
      typical,
      least: Math.min(typical / REACH, value ?? Infinity),
      most: Math.max(typical * REACH, value ?? 0),
      isDistance: field === 'lengthscale' && leaf.type !== 'periodic',
      stride: field === 'period' ? Math.min(1, 0.1 / cycles) : 1,
      isFree: !isFixed[i] && !isRedundant(parameter, parameters, isFixed),
    };
  });
  const least = LEAST_NOISE[data.dtype] * variance;
  const limits = { typical: variance / 10, least, most: Math.max(10 * variance, noise ?? 0) };
  return [
    ...ofKernel,
    {
      field: 'noise',
      factor: 1 / variance,
      given: noise,
      ...limits,
      isDistance: false,
      stride: 1,
      isFree: !isFixed.at(-1),
    },
  ];
}
