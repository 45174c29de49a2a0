import { ceilDiv, clamp, powerOfTwoAbove, roundUp } from '../arithmetic.js';
import { THREADS, type Grid } from '../shader/launch.js';
import { loopingGroups, type Gpu } from './context.js';

/** A size, and the strides of up to three operands. */
export type Axis = readonly [size: number, first: number, second: number, third: number];

export function sizeOf(axes: readonly Axis[]): number {
  return axes.reduce((product, [size]) => product * size, 1);
}

/** A list, given the outermost axis first, as axes.wgsl takes it. */
export function packAxes(axes: readonly Axis[]): number[] {
  return axes.length > 0 ? axes.toReversed().flat() : [1, 0, 0, 0];
}

export interface StridedSum extends Grid {
  outputs: number;
  /** When more than 1, the shader leaves `[segments, outputs]` sums, still to be added. */
  segments: number;
}

/** Plans a shader that includes strided-sum.wgsl. The first operand's strides decide how invocations are seated. */
export function planStridedSum({ tuning }: Gpu, kept: readonly Axis[], summed: readonly Axis[]): StridedSum {
  const [outputs, terms] = [sizeOf(kept), sizeOf(summed)];
  const isAlong = outputs === 1 || (summed.at(-1)?.[1] ?? Infinity) < (kept.at(-1)?.[1] ?? 0);
  const abreast = isAlong ? 1 : Math.min(powerOfTwoAbove(outputs), 32);
  const lanes = clamp(powerOfTwoAbove(terms / (isAlong && terms <= 256 ? 8 : 32)), 1, THREADS / abreast);
  const teams = THREADS / lanes;
  const room = Math.floor((tuning.maxGroups * teams) / Math.max(outputs, 1));
  const wanted = clamp(Math.floor(terms / (lanes * tuning.termsPerLane)), 1, room);
  const segmentTerms = roundUp(ceilDiv(terms, wanted), 4 * lanes);
  const segments = terms === 0 ? 1 : ceilDiv(terms, segmentTerms);
  return {
    outputs,
    segments,
    groups: loopingGroups(outputs * segments, teams, tuning.maxGroups),
    constants: {
      LANES: lanes,
      STRIDE: isAlong ? 1 : teams,
      KEPT_AXES: kept.length || 1,
      SUMMED_AXES: summed.length || 1,
    },
    params: { axes: [...packAxes(kept), ...packAxes(summed)], outputs, terms, segments, segmentTerms },
  };
}
