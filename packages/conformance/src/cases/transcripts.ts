import type { Dtype } from '@loglik/core';
import { floats, fromValues, generate, integers, sizeOf, type Shape } from '../host-array.js';
import { REAL_DTYPES } from '../precision.js';
import type { Random } from '../random.js';
import { arrayAt, type Delivery, type TestCall } from '../test-call.js';
import { CaseTable, defined, type Row, type Rows, type Spec, type Topic } from './case.js';

/** `shape` is that of the logits. */
export interface TranscriptSpec extends Spec {
  /** Default: a third of the frames. */
  longest?: number;
  labels?: Dtype;
  inputLengths?: Dtype;
  targetLengths?: Dtype;
  /** The blank is the last class, and not the first. */
  blankLast?: boolean;
  delivery?: Delivery;
}

/** Every transcript fits its frames, even if all of its labels repeat. The first is as long as can be. */
export function transcriptCall(spec: TranscriptSpec, random: Random): TestCall {
  const { shape, dtype, labels = 'int32', inputLengths, targetLengths, blankLast, delivery } = spec;
  const [batch, frames, classes] = [shape.slice(0, -2), shape.at(-2)!, shape.at(-1)!];
  const { longest = Math.ceil(frames / 3) } = spec;
  const blank = blankLast ? classes - 1 : 0;
  const each = (valueAt: (index: number) => number): number[] =>
    Array.from({ length: sizeOf(batch) }, (_, i) => valueAt(i));
  const counts = each((i) => (inputLengths && i > 0 ? 1 + random.below(frames) : frames));
  const lengths = each((i) => {
    const most = classes > 1 ? Math.min(longest, Math.ceil(counts[i]! / 2)) : 0;
    return i === 0 ? most : random.below(most + 1);
  });
  // With lengths the padding is the blank, as PyTorch's users write it.
  const padding = targetLengths ? blank : -100;
  const target = generate([...batch, longest], labels, (at) =>
    at % longest < lengths[Math.floor(at / longest)]!
      ? random.below(classes - 1) + Number(!blankLast)
      : padding,
  );
  const options = defined({
    inputLengths: inputLengths && fromValues(batch, inputLengths, counts),
    targetLengths: targetLengths && fromValues(batch, targetLengths, lengths),
    blank: blankLast ? blank : undefined,
  });
  return { operands: [random.array(shape, dtype, -3, 3), target], options, delivery };
}

export function chooseTranscriptOptions(choose: Random): Partial<TranscriptSpec> {
  return {
    labels: choose.pick(['int32', 'int64']),
    inputLengths: choose.pick([undefined, 'int32', 'int64']),
    targetLengths: choose.pick([undefined, 'int32', 'int64']),
    blankLast: choose.pick([undefined, true]),
  };
}

/** Any shape as that of one utterance or of a batch. */
export const asUtterances = (_: Random, { shape }: Spec): { shape: Shape } => ({
  shape: shape.length === 1 ? [shape[0]!, 3] : shape.slice(-3),
});

/** Each is the logits' shape, and then the longest transcript. */
const sizes = (...list: number[][]): Row<TranscriptSpec>[] =>
  list.map((each) => ({ shape: each.slice(0, -1), longest: each.at(-1) }));

const SWEEP: Rows<TranscriptSpec> = {
  quick: sizes(
    [1, 2, 1],
    [5, 4, 2],
    [2, 6, 3, 3],
    [3, 7, 4, 3],
    [2, 8, 5, 4],
    [4, 50, 29, 20],
    [2, 150, 9, 70],
    [2, 20, 1031, 7],
  ),
  default: sizes(
    ...[1, 3, 4, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 129].map((longest) => [
      3,
      2 * longest + 9,
      6,
      longest,
    ]),
    [3, 4, 1, 2],
    [2, 5, 2, 3],
    [2, 4, 5, 9],
    [301, 9, 5, 4],
    [2, 9, 5000, 4],
    [3000, 4, 20],
    [1200, 5, 500],
  ),
  full: sizes([8, 500, 64, 80], [2500, 8, 1100], [30000, 3, 40]),
};

/** With at least four utterances, for cases that plant special values. */
export const TRANSCRIPT_REGIMES: Rows<TranscriptSpec> = {
  quick: sizes([4, 12, 5, 5]),
  default: sizes([5, 90, 7, 40], [4, 14, 300, 6]),
};

const WITH_LENGTHS = { inputLengths: 'int32', targetLengths: 'int64' } as const;

function changeLogits(change: (logit: number, utterance: number, frame: number, c: number) => number) {
  return (call: TestCall): void => {
    const { shape, dtype, data } = arrayAt(call, 0);
    const [frames, classes] = [shape.at(-2)!, shape.at(-1)!];
    call.operands[0] = generate(shape, dtype, (i) =>
      change(data[i]!, Math.floor(i / classes / frames), Math.floor(i / classes) % frames, i % classes),
    );
  };
}

/** The first utterance is a frame short of its repeated labels, the second just fits, and the next two have no frames. */
function plantShortUtterances(call: TestCall): void {
  const { shape, data } = arrayAt(call, 1);
  const longest = shape[1]!;
  data.fill(1, 0, 3 * longest);
  call.options.targetLengths!.data.set([longest, longest, 1, 0]);
  call.options.inputLengths!.data.set([2 * longest - 2, 2 * longest - 1, 0, 0]);
}

/** The cases that `ctcLoss` and `ctcAlign` share. `unreduced` gives each utterance a result of its own. */
export function transcriptTable<S extends TranscriptSpec>(
  build: (spec: S, random: Random) => TestCall,
  choose: (random: Random, spec: S) => Partial<S>,
  unreduced: Partial<S>,
): CaseTable<S> {
  const table = new CaseTable(REAL_DTYPES, build).add('sweep', SWEEP as Rows<S>, { with: choose });
  const add = (
    name: string,
    rows: Rows<TranscriptSpec>,
    settings: Partial<TranscriptSpec>,
    edit?: Topic<S>['edit'],
  ): unknown => table.add(name, rows as Rows<S>, { with: { ...unreduced, ...settings }, edit });
  const plant = (name: string, edit: Topic<S>['edit'], settings: Partial<TranscriptSpec> = {}): unknown =>
    add(name, TRANSCRIPT_REGIMES, settings, edit);

  add(
    'bytes',
    { default: sizes([3, 9, 200, 4]) },
    { labels: 'uint8', inputLengths: 'uint8', targetLengths: 'uint8' },
  );
  add('empty', { default: sizes([0, 4, 3, 2], [2, 0, 3, 2], [2, 4, 3, 0]) }, {});
  plant('too few frames', plantShortUtterances, WITH_LENGTHS);
  plant(
    'confident logits',
    changeLogits((logit) => 40 * logit),
  );
  plant(
    'offset logits',
    changeLogits((logit, _, frame) => logit + 100 * (frame % 7)),
  );
  plant(
    'masked classes',
    changeLogits((logit, utterance, frame, c) =>
      c === 1 && (utterance === 0 || frame % 2) ? -Infinity : logit,
    ),
  );
  plant(
    'NaN in a frame',
    changeLogits((logit, utterance, frame) => (utterance === 1 && frame === 3 ? NaN : logit)),
  );
  plant(
    'skipped frames hold NaN',
    (call) =>
      changeLogits((logit, utterance, frame) =>
        frame < call.options.inputLengths!.data[utterance]! ? logit : NaN,
      )(call),
    WITH_LENGTHS,
  );
  for (const bad of [0, -3, -100, 2 ** 32 + 1])
    plant(`bad label ${bad}`, (call) => (arrayAt(call, 1).data[1] = bad), { labels: 'int64' });
  for (const name of ['inputLengths', 'targetLengths'] as const)
    for (const bad of [-1, 1000])
      plant(`bad ${name} ${bad}`, (call) => call.options[name]!.data.fill(bad, 2), WITH_LENGTHS);
  return table;
}

export const SMALLEST_TRANSCRIPT = {
  input: floats([1, 2, 2], [0.5, -1, 0, 2]),
  target: integers([1, 1], [1]),
};
