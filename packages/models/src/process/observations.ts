import type { Backend, GaussianProcessKernel } from '@loglik/core';
import { checkSpread, type ColumnMoments, columnMoments, standardise } from '../data/columns.js';
import type { Table } from '../data/table.js';
import { FLOATS, type Floats, type HostTensor, type Precision, precisionOf } from '../fit/device.js';
import { type Moments, momentsOf } from '../math/moments.js';
import { columnsOf, mapLeaves, parametersOf } from './kernel.js';

export const OP = 'fitGaussianProcess';

/** The data as the device gets it: x about its mean, and y in its own deviations. */
export class Observations {
  readonly k: Backend;
  readonly dtype: Precision;
  readonly x: Table;
  readonly columnMoments: ColumnMoments;
  readonly moments: Moments;
  /** Of y. */
  readonly unit: number;
  readonly values: Floats;
  readonly points: HostTensor;
  /** A linear leaf depends on where 0 is, so it reads a second copy of the columns, as they were given. */
  readonly #hasCopy: boolean;

  constructor(op: string, k: Backend, x: Table, y: Float64Array, kernel: GaussianProcessKernel) {
    this.k = k;
    this.dtype = precisionOf(op, k, 'gaussianProcessLoss');
    this.x = x;
    this.columnMoments = columnMoments(op, x);
    this.moments = momentsOf(y);
    const { mean, spread } = this.moments;
    checkSpread(op, 'y', spread);
    this.unit = spread || Math.abs(mean) || 1;
    this.values = new FLOATS[this.dtype](y.map((value) => (value - mean) / this.unit));
    this.#hasCopy = parametersOf(kernel, x.columns).some(({ leaf }) => leaf.type === 'linear');
    this.points = this.pointsAt(x);
  }

  pointsAt(table: Table): HostTensor {
    const { rows, columns } = table;
    const stride = this.#hasCopy ? 2 * columns : columns;
    const data = new FLOATS[this.dtype](rows * stride);
    const ones = new Float64Array(columns).fill(1);
    standardise(table, this.columnMoments.means, ones, data, stride);
    if (this.#hasCopy) standardise(table, new Float64Array(columns), ones, data.subarray(columns), stride);
    return { data, shape: [rows, stride] };
  }

  /** `kernel` is in the data's units, and has all of its parameters. */
  onDevice(kernel: GaussianProcessKernel): GaussianProcessKernel {
    const width = this.x.columns;
    return mapLeaves(kernel, (leaf, { hasUnits }) => ({
      ...leaf,
      variance: (leaf.variance as number) / (hasUnits ? this.unit ** 2 : 1),
      columns: columnsOf(leaf, width).map((column) => (leaf.type === 'linear' ? width + column : column)),
    }));
  }

  /** The kernel's value at the points, on average. It sets the size of the covariance's rounding. */
  priorVariance(kernel: GaussianProcessKernel): number {
    if (kernel.type === 'sum') return kernel.terms.reduce((sum, term) => sum + this.priorVariance(term), 0);
    if (kernel.type === 'product')
      return kernel.terms.reduce((product, term) => product * this.priorVariance(term), 1);
    const { variance } = kernel as { variance: number };
    return kernel.type === 'linear'
      ? variance * this.meanSquare(columnsOf(kernel, this.x.columns))
      : variance;
  }

  meanSquare(columns: readonly number[]): number {
    const { means, spreads } = this.columnMoments;
    return columns.reduce((sum, j) => sum + means[j]! ** 2 + spreads[j]! ** 2, 0);
  }
}
