import type { Operand, SharedDtype } from '../api/operand.js';
import type { Owned } from '../api/tensor.js';
import { BYTES_PER_ELEMENT } from '../dtype.js';
import { DEFAULT_CHUNK_BYTES } from '../limits.js';
import { flagOption, numberOption, type NumberRule } from '../options.js';
import type { StateSpaceLossPlan } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import { sizeOf } from '../shape.js';
import { NO_GRADIENTS } from '../steps/series-task.js';
import { broadcastStrides, padTo } from '../views/axes.js';
import { batchOf } from './batches.js';
import type { Definitions, OperandRole } from './definition.js';
import { HALF_LOG_TWO_PI } from './gaussian-nll-loss.js';
import { lossDefinitions, type LossOptions, type LossRequest, type WithGradOptions } from './loss.js';
import { FAILURE_OPTIONS, type FailureOptions } from './matrix.js';
import { POINT_DTYPES, type PointDtype } from './point-sets.js';
import { sumOverAxes } from './primitives.js';
import type { Given, OutOption, OutsOption, RealTensor } from './results.js';
import {
  MODEL_NAMES,
  SERIES_VARIABLES,
  type SeriesVariable,
  StateSpaceCall,
  type StateSpaceModel,
} from './state-space-model.js';
import { type IfWanted, readWrt } from './wrt.js';

export interface StateSpaceLossOptions extends LossOptions, FailureOptions {
  /** How many of the first steps add no term. They still update the state. Default 0. */
  burnIn?: number;
  /** Adds ln(2π) / 2 for each observed number. */
  full?: boolean;
  /** The gradients to compute. The others are `null`. Default: all. */
  wrt?: readonly SeriesVariable[];
}

type Everything = readonly [
  'series',
  'transition',
  'drift',
  'processNoise',
  'observation',
  'observationNoise',
  'initialMean',
  'initialCovariance',
];

/** Each has its operand's shape. `W` lists those that were asked for. */
export interface StateSpaceGradients<
  H = unknown,
  D extends PointDtype = PointDtype,
  W extends readonly SeriesVariable[] = Everything,
> extends Owned {
  grad: IfWanted<W, 'series', RealTensor<H, D>>;
  gradTransition: IfWanted<W, 'transition', RealTensor<H, D>>;
  /** `null` also when there is no drift. */
  gradDrift: IfWanted<W, 'drift', RealTensor<H, D> | null>;
  gradProcessNoise: IfWanted<W, 'processNoise', RealTensor<H, D>>;
  gradObservation: IfWanted<W, 'observation', RealTensor<H, D>>;
  gradObservationNoise: IfWanted<W, 'observationNoise', RealTensor<H, D>>;
  gradInitialMean: IfWanted<W, 'initialMean', RealTensor<H, D>>;
  gradInitialCovariance: IfWanted<W, 'initialCovariance', RealTensor<H, D>>;
}

export interface StateSpaceLossResult<
  H = unknown,
  D extends PointDtype = PointDtype,
  W extends readonly SeriesVariable[] = Everything,
> extends StateSpaceGradients<H, D, W> {
  loss: RealTensor<H, D>;
}

type GradientName = Exclude<keyof StateSpaceGradients, keyof Owned>;

export interface StateSpaceLossOps<H> {
  /** The negative log likelihood of `series`, `[..., steps, p]`, by the Kalman filter. NaN is a missing number. */
  stateSpaceLoss<const Y extends Operand = Operand, const X extends Operand = Operand>(
    series: Y,
    model: StateSpaceModel & { transition: X },
    options?: Given<StateSpaceLossOptions & OutOption>,
  ): RealTensor<H, SharedDtype<PointDtype, Y, X>>;
  /** The gradients of `stateSpaceLoss`. */
  stateSpaceLossBackward<
    const Y extends Operand = Operand,
    const X extends Operand = Operand,
    const W extends readonly SeriesVariable[] = Everything,
  >(
    gradOutput: Operand,
    series: Y,
    model: StateSpaceModel & { transition: X },
    options?: Given<StateSpaceLossOptions & OutsOption<GradientName>> & { wrt?: W },
  ): StateSpaceGradients<H, SharedDtype<PointDtype, Y, X>, W>;
  /** `stateSpaceLoss` and its gradients, from one pass forward and one back. */
  stateSpaceLossWithGrad<
    const Y extends Operand = Operand,
    const X extends Operand = Operand,
    const W extends readonly SeriesVariable[] = Everything,
  >(
    series: Y,
    model: StateSpaceModel & { transition: X },
    options?: Given<StateSpaceLossOptions & WithGradOptions<GradientName>> & { wrt?: W },
  ): StateSpaceLossResult<H, SharedDtype<PointDtype, Y, X>, W>;
}

const COUNT: NumberRule = { words: 'a whole number from 0 on', holds: (x) => Number.isInteger(x) && x >= 0 };

const ROLES = Object.fromEntries(
  SERIES_VARIABLES.map((name) => [
    name,
    { name, gradient: name === 'series' ? 'grad' : `grad${name[0]!.toUpperCase()}${name.slice(1)}` },
  ]),
) as Record<SeriesVariable, OperandRole>;

type Gradients<M> = Record<SeriesVariable, M | null>;

/** A gradient that is wanted. A series gives `size` numbers of it, and it has those of `items` series. */
interface Wanted<M> {
  name: SeriesVariable;
  out: M;
  size: number;
  items: number;
}

function takeGradients<M>(
  call: OpCall<M>,
  loss: LossRequest<M>,
  { parts, dtype }: StateSpaceCall<M>,
  wrt: readonly SeriesVariable[],
): Wanted<M>[] {
  if (!loss.wants('grad')) return [];
  return SERIES_VARIABLES.flatMap((name) => {
    const result = ROLES[name].gradient!;
    const batched = parts[name]?.batched;
    if (!batched || !wrt.includes(name)) {
      if (loss.given(result) === undefined) return [];
      return call.refuse(
        `out.${result} is given, but ${batched ? `wrt leaves out '${name}'` : `there is no ${name}`}`,
      );
    }
    const [{ shape }, itemRank] = batched;
    const out = loss.output(result, shape, dtype)!;
    return [{ name, out, size: sizeOf(shape, shape.length - itemRank), items: sizeOf(batchOf(batched)) }];
  });
}

function sumOverSeries<M>(
  call: OpCall<M>,
  { parts, dtype, batchShape }: StateSpaceCall<M>,
  { name, out, size }: Wanted<M>,
  ofSeries: M,
): void {
  const own = padTo(batchOf(parts[name]!.batched), batchShape.length);
  const strides = broadcastStrides(batchShape);
  const axes = batchShape.map((length, axis) => ({ size: length, stride: strides[axis]! * size }));
  const [kept, summed] = [
    axes.filter((_, axis) => own[axis] !== 1),
    axes.filter((_, axis) => own[axis] === 1),
  ];
  sumOverAxes(call, dtype, [...kept, { size, stride: 1 }], summed, ofSeries, out);
}

/** For gradients that all series share, and that are too large to hold for each. */
function sumInChunks<M>(
  call: OpCall<M>,
  plan: StateSpaceLossPlan<M>,
  shared: Wanted<M>[],
  chunkBytes: number,
): void {
  const { dtype, batch } = plan;
  const bytes = BYTES_PER_ELEMENT[dtype];
  const chunk = Math.ceil(chunkBytes / (bytes * Math.max(...shared.map(({ size }) => size))));
  const gradients: Gradients<M> = { ...NO_GRADIENTS };
  for (const { name, size } of shared) gradients[name] = call.scratch(chunk * size * bytes);
  for (let first = 0; first < batch; first += chunk) {
    const count = Math.min(chunk, batch - first);
    call.runAlone('stateSpaceLoss', {
      ...plan,
      first,
      count,
      gradients,
      loss: null,
      info: null,
      fault: null,
    });
    for (const { name, out, size } of shared) {
      const [axes, summed] = [[{ size, stride: 1 }], [{ size: count, stride: size }]];
      call.runAlone('stridedSum', {
        dtype,
        axes,
        summed,
        accumulate: first > 0,
        input: gradients[name]!,
        out,
      });
    }
  }
}

function run<M>(call: OpCall<M>, loss: LossRequest<M>, series: unknown, model: unknown): void {
  const { op } = call;
  const { options, reduction, emptyMean } = loss;
  const wrt = readWrt(call, options.wrt, SERIES_VARIABLES);
  const checked = new StateSpaceCall(call, series, model, options);
  const { dtype, batchShape, steps } = checked;
  const burnIn = Math.min(numberOption(op, 'burnIn', options.burnIn, 0, COUNT), steps);
  const constant = flagOption(op, 'full', options.full) ? HALF_LOG_TWO_PI : 0;
  call.need('stateSpaceLoss');
  const [normalizer, gradOutput] = [loss.normalizer(dtype), loss.gradOutput(batchShape, dtype)];
  const losses = loss.loss(batchShape, dtype);
  const wanted = takeGradients(call, loss, checked, wrt);

  const count = sizeOf(batchShape);
  const chunkBytes = call.runtime.driver.chunkBytes ?? DEFAULT_CHUNK_BYTES;
  const bytesOf = ({ size }: Wanted<M>): number => count * size * BYTES_PER_ELEMENT[dtype];
  const chunked = wanted.filter((each) => each.items === 1 && count > 1 && bytesOf(each) > chunkBytes);
  const whole = wanted.filter((each) => !chunked.includes(each));
  const gradients: Gradients<M> = { ...NO_GRADIENTS };
  for (const each of whole)
    gradients[each.name] = each.items === count ? each.out : call.scratch(bytesOf(each));
  const plan = Object.assign(checked.plan(), {
    reduction,
    normalizer,
    emptyMean,
    gradOutput,
    first: 0,
    count,
    burnIn,
    constant,
    loss: losses,
    gradients: whole.length > 0 ? gradients : null,
  });
  call.run('stateSpaceLoss', plan);
  for (const each of whole)
    if (each.items !== count) sumOverSeries(call, checked, each, gradients[each.name]!);
  if (chunked.length > 0) sumInChunks(call, plan, chunked, chunkBytes);
}

export const stateSpaceLossOps: Definitions<StateSpaceLossOps<unknown>> = lossDefinitions('stateSpaceLoss', {
  dtypes: POINT_DTYPES,
  kernels: ['stateSpaceLoss', 'stridedSum'],
  operands: [
    ROLES.series,
    {
      name: 'model',
      gradient: null,
      fields: MODEL_NAMES.map((name) =>
        name === 'drift' ? { ...ROLES.drift, isOptional: true } : ROLES[name],
      ),
    },
  ],
  options: ['burnIn', 'full', 'wrt', ...FAILURE_OPTIONS],
  run,
});
