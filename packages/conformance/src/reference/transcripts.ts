import { sizeOf, type Shape } from '../host-array.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { ClassLayout } from './class-layout.js';
import { SoftmaxRow } from './softmax-row.js';

export interface Utterance {
  index: number;
  /** The class of each state: a blank before, between and after the labels. */
  states: number[];
  /** Of each frame that is not skipped. */
  logits: Float64Array[];
  logProbabilities: Float64Array[];
  /** A length or a label is out of range. */
  isFaulty: boolean;
  hasNan: boolean;
}

export interface Transcripts {
  batchShape: Shape;
  frames: number;
  classes: number;
  longest: number;
  utterances: Utterance[];
  fault: number | undefined;
}

export function readTranscripts(call: TestCall): Transcripts {
  const [input, target] = [arrayAt(call, 0), arrayAt(call, 1)];
  const { inputLengths, targetLengths, blank = 0, ignoreIndex = -100 } = call.options;
  const batchShape = input.shape.slice(0, -2);
  const [frames, classes, longest] = [input.shape.at(-2)!, input.shape.at(-1)!, target.shape.at(-1)!];
  const row = new SoftmaxRow(new ClassLayout(input.shape));
  const faults: Record<'inputLengths' | 'targetLengths' | 'target', number[]> = {
    inputLengths: [],
    targetLengths: [],
    target: [],
  };

  const utterances = Array.from({ length: sizeOf(batchShape) }, (_, index): Utterance => {
    const padded = Array.from(target.data.subarray(index * longest, (index + 1) * longest));
    const count = inputLengths?.data[index] ?? frames;
    const length = targetLengths?.data[index] ?? padded.findLastIndex((label) => label !== ignoreIndex) + 1;
    const labels = padded.slice(0, length);
    const bad = labels.findIndex((c) => c < 0 || c >= classes || c === blank || c === ignoreIndex);
    let isFaulty = true;
    if (count < 0 || count > frames) faults.inputLengths.push(index);
    else if (length < 0 || length > longest) faults.targetLengths.push(index);
    else if (bad >= 0) faults.target.push(index * longest + bad);
    else isFaulty = false;

    const positions = Array.from({ length: isFaulty ? 0 : count }, (__, frame) => index * frames + frame);
    const logProbabilities = positions.map((position) => row.read(input, position).logProbabilities.slice());
    return {
      index,
      states: [blank, ...labels.flatMap((label) => [label, blank])],
      logits: positions.map((position) => input.data.subarray(position * classes, (position + 1) * classes)),
      logProbabilities,
      isFaulty,
      hasNan: logProbabilities.some((frame) => Number.isNaN(frame[0])),
    };
  });
  return { batchShape, frames, classes, longest, utterances, fault: Object.values(faults).flat()[0] };
}

/** The states that may come before `state`, the furthest on first. A blank between two like labels cannot be skipped. */
export function statesBefore(states: number[], state: number): number[] {
  if (state === 0) return [0];
  return state > 1 && states[state] !== states[state - 2]
    ? [state, state - 1, state - 2]
    : [state, state - 1];
}

/** The states in which an alignment may end, the furthest on first. */
export const finalStates = ({ length }: number[]): number[] => (length > 1 ? [length - 1, length - 2] : [0]);

/** Before the first frame, all of the weight is in the first blank. */
export const startOf = (states: number[]): Float64Array => new Float64Array(states.length).fill(-Infinity, 1);
