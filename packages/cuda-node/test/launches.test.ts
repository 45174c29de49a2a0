// Drives every op through the launchers with no GPU. The values are the conformance test's to judge.
import { runVariants } from '@loglik/conformance';
import type { Backend } from '@loglik/core';
import { beforeAll, expect, test, vi } from 'vitest';
import { openCuda } from '../src/create.js';
import { kernels } from '../src/generated/arguments.js';
import { DEFAULT_TUNING } from '../src/tuning.js';
import { VARIANT_TUNINGS } from '../src/variant-tunings.js';
import { allocationOf, launchedSymbols, loadStandIn, mappedPointers, SYMBOLS } from './stand-in.js';

type Launcher = (plan: object, scratch: unknown) => unknown;
type Pointers = [name: string, allocation: number][];

const problems = new Set<string>();
const calledLaunchers = new Set<string>();
const allLaunchers = new Set<string>();
/** What the kernels of the plan in hand have been given. */
let given: Pointers = [];

/** Each pointer in a plan or in a kernel's arguments, by its field's name. That of a tensor or view is its own. */
function pointersIn(fields: object, owner = ''): Pointers {
  if (mappedPointers.has(fields)) return pointersIn({ mapped: mappedPointers.get(fields) });
  return Object.entries(fields).flatMap(([key, value]): Pointers => {
    if (typeof value === 'object' && value !== null) return pointersIn(value, key);
    const allocation = allocationOf(value);
    return allocation === undefined ? [] : [[key === 'memory' || key === 'data' ? owner : key, allocation]];
  });
}

function mayGoUnused(launcher: string, plan: object): boolean {
  if (launcher === 'linearCrossEntropy')
    return ['rows', 'features'].some((size) => Reflect.get(plan, size) === 0);
  // A copy needs no kernel, and a solve for no columns only checks its factor.
  return launcher === 'convert' || ('columns' in plan && plan.columns === 0);
}

/** A product may swap its operands, or use copies of them. Its steps have an `input` of their own. A process's plan has two of `noise`. */
function mayMove(launcher: string, name: string): boolean {
  if (launcher === 'gaussianProcessLoss') return name === 'noise';
  return name === 'left' || name === 'right' || (launcher === 'linearCrossEntropy' && name === 'input');
}

function checkPointers(launcher: string, plan: object): void {
  for (const [name, allocation] of pointersIn(plan)) {
    const namesakes = mayMove(launcher, name) ? [] : given.filter(([field]) => field === name);
    const isAmong = (pointers: Pointers) => pointers.some(([, each]) => each === allocation);
    if (namesakes.length > 0 && !isAmong(namesakes))
      problems.add(`${launcher} gives another pointer as ${name}`);
    else if (!isAmong(given) && !mayGoUnused(launcher, plan))
      problems.add(`${launcher} gives no kernel its ${name}`);
  }
}

function watchLaunchers(table: object): object {
  const watched = Object.entries(table as Record<string, Launcher>).map(([name, launcher]) => {
    allLaunchers.add(name);
    const run: Launcher = (plan, scratch) => {
      given = [];
      calledLaunchers.add(name);
      try {
        const result = launcher(plan, scratch);
        if (result !== false) checkPointers(name, plan);
        return result;
      } catch (error) {
        problems.add(`${name} throws ${error}`);
        throw error;
      }
    };
    return [name, run];
  });
  return Object.fromEntries(watched);
}

vi.mock('../src/ops/index.js', async (importOriginal) => {
  const { kernelTable, fusedTable } = await importOriginal<typeof import('../src/ops/index.js')>();
  return {
    kernelTable: (gpu: never) => watchLaunchers(kernelTable(gpu)),
    fusedTable: (gpu: never) => watchLaunchers(fusedTable(gpu)),
  };
});

const variants = Object.entries(VARIANT_TUNINGS).map(([name, overrides]) => ({
  name,
  create: () => openCuda(undefined, { ...DEFAULT_TUNING, ...overrides }, loadStandIn),
}));

/** Each order up to the largest small kernel has a symbol to find, which is more than the quick cases reach. */
function sweepMatrices(k: Backend): void {
  for (const dtype of ['float32', 'float64', 'complex64', 'complex128'] as const) {
    const zeros = (...shape: number[]) => {
      const size = shape.reduce((product, each) => product * each);
      return k.tensor(new Float64Array(dtype.startsWith('complex') ? 2 * size : size), { shape, dtype });
    };
    for (const n of [...Array(50).keys(), 300].slice(1)) {
      k.scope(() => {
        const [matrix, column, vector] = [zeros(n, n), zeros(n, 1), zeros(n)];
        k.choleskyBackward(matrix, k.cholesky(matrix));
        k.choleskyInverseBackward(k.choleskyInverse(matrix), matrix);
        k.choleskySolveBackward(k.choleskySolve(column, matrix), column, matrix);
        k.choleskySolve(matrix, matrix);
        k.choleskyLogDet(matrix);
        if (dtype.startsWith('complex')) return;
        k.multivariateGaussianNllLossWithGrad(vector, vector, matrix);
        k.multivariateGaussianNllLossBackward(vector, matrix, matrix, matrix, { reduction: 'none' });
        k.mahalanobis(matrix, matrix, { mean: vector });
      });
    }
  }
}

/** A shape for each layout of the losses. */
function sweepRows(k: Backend): void {
  const unreduced = { axis: 1, reduction: 'none' } as const;
  for (const dtype of ['float16', 'bfloat16', 'float32', 'float64'] as const) {
    for (const [classes, inner] of [
      [3, 1],
      [3, 64],
      [30, 1],
      [600, 1],
      [20, 512],
      [20, 511],
    ] as const) {
      k.scope(() => {
        const x = k.tensor(new Float32Array(classes * inner), { shape: [1, classes, inner], dtype });
        const labels = k.tensor(new Int32Array(inner), { shape: [1, inner] });
        const widened = { axis: 1, dtype: dtype === 'float64' ? dtype : 'float32' } as const;
        for (const options of [{ axis: 1 }, widened]) k.softmax(x, options);
        k.logSoftmax(x, widened);
        k.logSoftmaxBackward(x, k.logSoftmax(x, { axis: 1 }), { axis: 1 });
        k.logSumExp(x, { axis: 1 });
        k.nllLossWithGrad(x, labels, { axis: 1 });
        for (const labelSmoothing of [0, 0.1]) k.crossEntropy(x, labels, { axis: 1, labelSmoothing });
        k.crossEntropy(x, x, { axis: 1 });
        for (const labelSmoothing of [0, 0.1])
          k.crossEntropy(x, labels, { axis: 1, labelSmoothing, softcap: 9 });
        k.crossEntropy(x, x, { axis: 1, softcap: 9 });
        k.scoreTokens(x, null);
        for (const teacher of [x, k.tensor(x, { dtype: 'int32' })]) k.klDivergence(x, teacher);
        const transcript = { data: new Int32Array(classes), shape: [1, classes] };
        k.ctcLossWithGrad(x, transcript);
        k.ctcAlign(x, transcript);
        k.nllLossBackward(k.nllLoss(x, labels, unreduced), x, labels, unreduced);
        k.nllLossBackward(1, x, labels, { axis: 1, reduction: 'sum' });
        const perClass = k.tensor(new Float32Array(classes), { shape: [1, classes, 1], dtype });
        for (const variance of [x, perClass, 1])
          for (const logVariance of [false, true]) k.gaussianNllLossWithGrad(x, x, variance, { logVariance });
      });
    }
  }
}

/** With the variants' forced tiles, these reach every kernel of the product. */
function sweepProducts(k: Backend): void {
  for (const dtype of ['float16', 'bfloat16', 'float32', 'float64', 'complex64', 'complex128'] as const) {
    for (const [rows, depth] of [
      [3, 5],
      [3, 999],
      [130, 999],
    ] as const) {
      k.scope(() => {
        const size = rows * depth * (dtype.startsWith('complex') ? 2 : 1);
        const a = k.tensor(new Float32Array(size), { shape: [rows, depth], dtype });
        k.matmul(a, a, { transposeB: true });
      });
    }
  }
}

function sweepLayers(k: Backend): void {
  for (const dtype of ['float16', 'bfloat16', 'float32', 'float64'] as const) {
    for (const classes of [3, 10, 20, 40]) {
      k.scope(() => {
        const x = k.tensor(new Float32Array(classes * 8), { shape: [classes, 8], dtype });
        for (const labelSmoothing of [0, 0.1])
          for (const zLoss of [0, 0.1])
            k.linearCrossEntropyWithGrad(x, x, new Int32Array(classes), { labelSmoothing, zLoss });
      });
    }
  }
}

function sweepSeries(k: Backend): void {
  const zeros = (...shape: number[]) => k.empty(shape, 'float32');
  for (const m of [1, 2, 3, 4, 5]) {
    for (const p of [1, 2]) {
      k.scope(() => {
        const [series, square] = [zeros(3, p), zeros(m, m)];
        const model = {
          transition: square,
          processNoise: square,
          initialCovariance: square,
          initialMean: zeros(m),
          observation: zeros(p, m),
          observationNoise: zeros(p, p),
        };
        for (const op of [
          'stateSpaceLoss',
          'stateSpaceLossWithGrad',
          'kalmanFilter',
          'kalmanSmoother',
        ] as const)
          k[op](series, model);
      });
    }
  }
}

beforeAll(async () => {
  for (const kernel of Object.values(kernels)) {
    const write = kernel.write as (view: DataView, at: number, args: object) => void;
    const watched: typeof write = (view, at, args) => {
      given.push(...pointersIn(args));
      write(view, at, args);
    };
    Object.assign(kernel, { write: watched });
  }
  await runVariants(variants, { tier: 'quick', print: false });
  for (const { create } of variants) {
    using k = await create();
    sweepMatrices(k);
    sweepRows(k);
    sweepProducts(k);
    sweepLayers(k);
    sweepSeries(k);
  }
}, 300_000);

test('every launcher is driven', () => {
  expect(allLaunchers.size).toBeGreaterThan(0);
  expect(calledLaunchers).toEqual(allLaunchers);
});

test('every launch names a kernel that exists, fits the device, and has each pointer in its own field', () => {
  expect([...problems]).toEqual([]);
});

test('every kernel that is compiled is launched', () => {
  expect(SYMBOLS.size).toBeGreaterThan(0);
  expect([...SYMBOLS.keys()].filter((symbol) => !launchedSymbols.has(symbol))).toEqual([]);
});
