// A table of letter pairs stands in for a language model, so there is nothing to download.
import { Tensor } from 'onnxruntime-common';

const ALPHABET = ' abcdefghijklmnopqrstuvwxyz';
const TRAINING_TEXT = 'the cat sat on the mat and the rat ran to the hat';

export const tokenise = (text: string): number[] => [...text].map((letter) => ALPHABET.indexOf(letter));

/** Gives logits of `[batch, time, vocabulary]`, as `session.run` would. */
export function runModel(batch: number[][]): Tensor {
  const counts = [...ALPHABET].map(() => [...ALPHABET].map(() => 0.1));
  tokenise(TRAINING_TEXT).reduce((previous, next) => (counts[previous]![next]!++, next));
  const logits = batch.flat().flatMap((token) => counts[token]!.map(Math.log));
  return new Tensor('float32', logits, [batch.length, batch[0]!.length, ALPHABET.length]);
}
