import { withChoices, type Case } from '../cases/case.js';
import {
  SMALLEST_TRANSCRIPT,
  TRANSCRIPT_REGIMES,
  asUtterances,
  chooseTranscriptOptions,
  transcriptCall,
  transcriptTable,
  type TranscriptSpec,
} from '../cases/transcripts.js';
import { REAL_DTYPES, lossDtype } from '../precision.js';
import type { Random } from '../random.js';
import { estimate, type Outcome } from '../reference/outcome.js';
import { sum } from '../reference/sum.js';
import {
  finalStates,
  readTranscripts,
  startOf,
  statesBefore,
  type Utterance,
} from '../reference/transcripts.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { plainOp } from '../tested-op.js';

/** The state at each frame, or `null` if there is no alignment. It adds up the logits as given, so that ties are exact. */
function likeliestStates({ states, logits }: Utterance): number[] | null {
  const before = states.map((_, state) => statesBefore(states, state));
  const best = (scores: Float64Array, some: number[]): number =>
    some.reduce((a, b) => (scores[b]! > scores[a]! ? b : a));
  const scores = [startOf(states)];
  for (const frame of logits) {
    const last = scores.at(-1)!;
    scores.push(last.map((_, state) => last[best(last, before[state]!)]! + frame[states[state]!]!));
  }
  const path = [best(scores.at(-1)!, finalStates(states))];
  if (scores.at(-1)![path[0]!] === -Infinity) return null;
  for (let t = logits.length - 1; t > 0; t--) path.push(best(scores[t]!, before[path.at(-1)!]!));
  return logits.length > 0 ? path.reverse() : [];
}

function reference(call: TestCall): Outcome {
  const { batchShape, frames, longest, utterances, fault } = readTranscripts(call);
  const path = estimate([...batchShape, frames], 'int32');
  const logProb = estimate(batchShape, lossDtype(arrayAt(call, 0).dtype));
  const spans = estimate([...batchShape, longest, 2], 'int32');
  path.data.fill(-1);
  spans.data.fill(-1);
  for (const utterance of utterances) {
    const { index, states, logProbabilities, isFaulty, hasNan } = utterance;
    const found = isFaulty || hasNan ? null : likeliestStates(utterance);
    if (!found) {
      logProb.data[index] = isFaulty || hasNan ? NaN : -Infinity;
      continue;
    }
    logProb.data[index] = sum(Float64Array.from(found, (state, t) => logProbabilities[t]![states[state]!]!));
    logProb.scale[index] = found.length - logProb.data[index]!;
    found.forEach((state, t) => {
      path.data[index * frames + t] = states[state]!;
      if (state % 2 === 0) return;
      const span = 2 * index * longest + state - 1;
      if (found[t - 1] !== state) spans.data[span] = t;
      spans.data[span + 1] = t + 1;
    });
  }
  return { results: { path, logProb, spans }, fault };
}

const chooseOptions = (choose: Random): Partial<TranscriptSpec> => ({
  ...chooseTranscriptOptions(choose),
  delivery: choose.pick([undefined, undefined, 'fresh', 'host']),
});

function cases(): Case[] {
  const withTies = (step: number) => ({
    edit(call: TestCall): void {
      const { data } = arrayAt(call, 0);
      data.set(data.map((logit) => Math.round(logit / step)));
    },
  });
  return transcriptTable(transcriptCall, chooseOptions, {})
    .add('many ties', TRANSCRIPT_REGIMES, withTies(3))
    .add('equal logits', TRANSCRIPT_REGIMES, withTies(100)).cases;
}

export const ctcAlign = plainOp('ctcAlign', {
  results: ['path', 'logProb', 'spans'],
  dtypes: REAL_DTYPES,
  layout: 'utterances',
  reference,
  cases,
  smallest: SMALLEST_TRANSCRIPT,
  badValue: { operand: 'target', value: 2 },
  randomCall: withChoices(transcriptCall, asUtterances, chooseOptions),
  tileCall: transcriptCall,
});
