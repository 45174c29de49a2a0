// The time of each word of a known transcript, by forced alignment. Noisy logits stand in for a speech model's.
import { createCpu } from '@loglik/cpu';
import { seededNormal } from './support/random.js';

/** The blank is class 0. */
const ALPHABET = '_ abcdefghijklmnopqrstuvwxyz';
const SECONDS_A_FRAME = 0.02;
const TRANSCRIPT = 'hello big world';
/** What the model hears at each frame. It takes the g for a k. */
const HEARD = '___hhe_ll_loo__  __bbi_k_ ____wwoorrlld___';

const noise = seededNormal(7);
const logits = [...HEARD].map((heard) =>
  [...ALPHABET].map((letter) => noise() / 4 + (letter === heard ? 8 : 0)),
);
const labels = [...TRANSCRIPT].map((letter) => ALPHABET.indexOf(letter));

using k = await createCpu();
using alignment = k.ctcAlign(logits, labels);
const spans = await alignment.spans.read();

for (const { 0: word, index } of TRANSCRIPT.matchAll(/\S+/g)) {
  const [start, end] = [spans[2 * index]!, spans[2 * (index + word.length) - 1]!];
  console.log(`${word}: ${(start * SECONDS_A_FRAME).toFixed(2)} to ${(end * SECONDS_A_FRAME).toFixed(2)} s`);
}
