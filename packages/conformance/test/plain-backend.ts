import type { Backend } from '@loglik/core';
import { createBackend, unsupportedKernels, type Kernels, type NllLossPlan } from '@loglik/core/backend';

export const BUGS = [
  'leaves the gradient unwritten where it is 0',
  'multiplies by a weight of 0',
  'adds up in float32, one term after another',
  'reports the last bad label',
  'narrows labels to 32 bits',
  'ignores the normalizer',
  'misses the last position',
  'changes its input',
] as const;
type Bug = (typeof BUGS)[number];

type Memory = ArrayBuffer;
const ARRAYS = { float32: Float32Array, uint8: Uint8Array, int32: Int32Array, int64: BigInt64Array };

function numbers(operand: number | { memory: Memory; dtype: string }): (index: number) => number {
  if (typeof operand === 'number') return () => operand;
  const values = new ARRAYS[operand.dtype as keyof typeof ARRAYS](operand.memory);
  return (index) => Number(values[index]);
}

function nllLoss(plan: NllLossPlan<Memory>, bug: Bug | undefined) {
  const { classes, inner, reduction } = plan;
  const [input, weights, loss, grad, totalWeight] = [
    plan.input,
    plan.weight,
    plan.loss,
    plan.grad,
    plan.totalWeight,
  ].map((memory) => memory && new Float32Array(memory));
  const add = (a: number, b: number) =>
    bug === 'adds up in float32, one term after another' ? Math.fround(a + b) : a + b;
  const positions = plan.outer * inner;
  const labels = Array.from({ length: positions }, (_, position) => position).map(numbers(plan.labels));
  if (bug === 'narrows labels to 32 bits') labels.forEach((label, i) => (labels[i] = label | 0));
  const isBad = (label: number) => label !== plan.ignoreIndex && !(label >= 0 && label < classes);
  const index = bug === 'reports the last bad label' ? labels.findLastIndex(isBad) : labels.findIndex(isBad);
  if (index >= 0) return { index };

  const weightOf = (label: number) => (label === plan.ignoreIndex ? 0 : (weights?.[label] ?? 1));
  const indexOf = (position: number) =>
    (position - (position % inner)) * classes + labels[position]! * inner + (position % inner);
  const weight = labels.map(weightOf).reduce(add, 0);
  const normalizer =
    plan.normalizer === null || bug === 'ignores the normalizer' ? weight : numbers(plan.normalizer)(0);
  const divisor = reduction === 'mean' ? normalizer : 1;
  const terms = labels.map((label, position) => {
    const isSkipped =
      bug === 'multiplies by a weight of 0' ? label === plan.ignoreIndex : weightOf(label) === 0;
    return isSkipped || !input ? 0 : -weightOf(label) * input[indexOf(position)]!;
  });
  if (bug === 'misses the last position' && positions > 100) terms.pop();
  if (bug === 'changes its input' && input) input[0] = 0;

  if (totalWeight) totalWeight[0] = weight;
  loss?.set(reduction === 'none' ? terms : [divisor === 0 ? plan.emptyMean : terms.reduce(add, 0) / divisor]);
  if (bug !== 'leaves the gradient unwritten where it is 0') grad?.fill(0, 0, positions * classes);
  const gradOutput = numbers(plan.gradOutput);
  labels.forEach((label, position) => {
    if (!grad || divisor === 0 || weightOf(label) === 0) return;
    grad[indexOf(position)] = (-weightOf(label) * gradOutput(reduction === 'none' ? position : 0)) / divisor;
  });
  return undefined;
}

/** A backend with one op in one dtype, which is right unless it is given a bug. */
export function createPlain(bug?: Bug, otherKernels: Partial<Kernels<Memory>> = {}): Backend {
  return createBackend<Memory>({
    name: 'plain',
    info: { device: 'JavaScript', engine: 'loops', maxTensorBytes: 2 ** 30 },
    dtypes: ['float32', 'uint8', 'int32', 'int64'],
    defaultDtype: 'float32',
    maxIdleBytes: 2 ** 26,
    kernels: { ...unsupportedKernels, ...otherKernels, nllLoss: (plan) => nllLoss(plan, bug) },
    allocate: (bytes) => new ArrayBuffer(bytes),
    free() {},
    upload: (memory, bytes) => new Uint8Array(memory).set(bytes),
    read: (memory, bytes, done) => done(memory.slice(0, bytes)),
    sync: async () => {},
    dispose() {},
  });
}
