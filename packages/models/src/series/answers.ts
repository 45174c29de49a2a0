import type { Backend, StateSpaceModel, Tensor } from '@loglik/core';
import { compute, FLOATS, type HostTensor, type Precision } from '../fit/device.js';
import type { Pace } from '../fit/pace.js';
import { type Asking, CALL_SIZE, type Question } from './questions.js';
import type { System } from './system.js';

function stackSeries(dtype: Precision, questions: readonly Question[]): HostTensor {
  const steps = questions.reduce((most, { series }) => Math.max(most, series.length), 0);
  const data = new FLOATS[dtype](questions.length * steps);
  questions.forEach(({ series }, i) => {
    data.set(series, i * steps);
    data.fill(NaN, i * steps + series.length, (i + 1) * steps);
  });
  return { data, shape: [questions.length, steps, 1] };
}

function stackSystems(dtype: Precision, questions: readonly Question[]): StateSpaceModel {
  const m = questions[0]!.system.states;
  function stack(pick: (system: System) => Float64Array, ...item: number[]): HostTensor {
    const size = pick(questions[0]!.system).length;
    const data = new FLOATS[dtype](questions.length * size);
    for (let i = 0; i < questions.length; i++) {
      // For a few numbers, a loop is quicker than `set`.
      const values = pick(questions[i]!.system);
      for (let j = 0; j < size; j++) data[i * size + j] = values[j]!;
    }
    return { data, shape: [questions.length, ...item] };
  }
  return {
    transition: stack((system) => system.transition, 1, m, m),
    processNoise: stack((system) => system.processNoise, 1, m, m),
    observation: stack((system) => system.observation, 1, 1, m),
    observationNoise: stack((system) => system.observationNoise, 1, 1, 1),
    initialMean: stack((system) => system.initialMean, m),
    initialCovariance: stack((system) => system.initialCovariance, m, m),
  };
}

function callOp(k: Backend, dtype: Precision, questions: readonly Question[]): object {
  const { op, burnIn, wrt } = questions[0]!;
  const [series, model] = [stackSeries(dtype, questions), stackSystems(dtype, questions)];
  if (op === 'filter') return k.kalmanFilter(series, model, { onFailure: 'nan' });
  if (op === 'smoother') return k.kalmanSmoother(series, model, { onFailure: 'nan' });
  return k.stateSpaceLossWithGrad(series, model, {
    reduction: 'none',
    full: true,
    burnIn,
    wrt,
    onFailure: 'nan',
  });
}

async function answer(k: Backend, dtype: Precision, questions: readonly Question[]): Promise<void> {
  const names = Object.keys(questions[0]!.answers);
  const results = await compute(k, () => {
    const tensors = callOp(k, dtype, questions) as Record<string, Tensor>;
    return names.map((name) => tensors[name]!);
  });
  names.forEach((name, n) => {
    const values = results[n]!;
    const stride = values.length / questions.length;
    for (let i = 0; i < questions.length; i++) {
      const into = questions[i]!.answers[name]!;
      for (let j = 0; j < into.length; j++) into[j] = values[i * stride + j]!;
    }
  });
}

function batchesOf(questions: readonly Question[]): Question[][] {
  const batches: Question[][] = [];
  const open = new Map<string, Question[]>();
  for (const question of questions) {
    const { op, series, system, key } = question;
    const size = op === 'loss' ? series.length + system.states ** 2 : series.length * system.states ** 2;
    const batch = open.get(key);
    if (batch && (batch.length + 1) * size <= CALL_SIZE) batch.push(question);
    else open.set(key, batches[batches.push([question]) - 1]!);
  }
  return batches;
}

const STEPS_BETWEEN_BREATHS = 256;

/** Runs the askers side by side, each to its end. */
export async function answerAll<Result>(
  k: Backend,
  dtype: Precision,
  askers: readonly Asking<Result>[],
  pace: Pace,
): Promise<Result[]> {
  const results = Array<Result>(askers.length);
  let waiting = askers.map((_, i) => i);
  while (waiting.length > 0) {
    const questions: Question[] = [];
    const asking: number[] = [];
    for (let n = 0; n < waiting.length; n++) {
      if (n % STEPS_BETWEEN_BREATHS === 0) await pace.breathe();
      const i = waiting[n]!;
      const state = askers[i]!.next();
      if (state.done) results[i] = state.value;
      else {
        questions.push(state.value);
        asking.push(i);
      }
    }
    waiting = asking;
    for (const batch of batchesOf(questions)) {
      await answer(k, dtype, batch);
      await pace.breathe();
    }
    if (questions.some(({ op }) => op === 'loss'))
      pace.report(questions.reduce((sum, { answers }) => sum + (answers.loss?.[0] || 0), 0));
  }
  return results;
}
