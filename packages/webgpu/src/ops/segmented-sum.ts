import { ceilDiv, clamp, powerOfTwoAbove, roundUp } from '../arithmetic.js';
import { THREADS, WARP } from '../device/limits.js';
import type { SegmentedSumArguments } from '../generated/shaders.js';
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

/**
 * The first operand's strides decide whether a team lies along one output's terms or across outputs. With more than
 * one segment, the shader leaves `[segments, outputs]` sums, still to be added.
 */
export function planSegmentedSum(
  { tuning }: Gpu,
  outputAxes: readonly Axis[],
  summedAxes: readonly Axis[],
): { groups: number; segmentedSum: SegmentedSumArguments } {
  const [outputs, terms] = [sizeOf(outputAxes), sizeOf(summedAxes)];
  const isAlong = outputs === 1 || (summedAxes.at(-1)?.[1] ?? Infinity) < (outputAxes.at(-1)?.[1] ?? 0);
  const minTeams = isAlong ? 1 : Math.min(powerOfTwoAbove(outputs), WARP);
  const lanes = clamp(powerOfTwoAbove(terms / (isAlong && terms <= 256 ? 8 : 32)), 1, THREADS / minTeams);
  const teams = THREADS / lanes;
  const room = Math.floor((tuning.maxGroups * teams) / Math.max(outputs, 1));
  const wanted = clamp(Math.floor(terms / (lanes * tuning.termsPerLane)), 1, room);
  const segmentTerms = roundUp(ceilDiv(terms, wanted), 4 * lanes);
  const segments = terms === 0 ? 1 : ceilDiv(terms, segmentTerms);
  return {
    groups: loopingGroups(outputs * segments, teams, tuning.maxGroups),
    segmentedSum: {
      teams: { lanes, stride: isAlong ? 1 : teams },
      axes: [...packAxes(outputAxes), ...packAxes(summedAxes)],
      outputAxes: outputAxes.length || 1,
      summedAxes: summedAxes.length || 1,
      outputs,
      terms,
      segments,
      segmentTerms,
    },
  };
}
