// The perplexity of a padded batch, from onnxruntime tensors as they are. Those of Transformers.js have the same
// `{ data, dims, type }`. A table of letter pairs stands in for the model, so there is nothing to download.
import { Tensor } from 'onnxruntime-common';
import { backendFromArguments } from './support/backend.js';

const ALPHABET = ' abcdefghijklmnopqrstuvwxyz';
const TRAINING_TEXT = 'the cat sat on the mat and the rat ran to the hat';
const SENTENCES = ['the cat ran', 'that hat sat on the rat', 'quiz'];
/** The label of padding, and `ignoreIndex` by default. */
const PADDING = -100;

const tokenise = (text: string): number[] => [...text].map((letter) => ALPHABET.indexOf(letter));

/** Gives logits of `[batch, time, vocabulary]`, as `session.run` would. */
function runModel(batch: number[][]): Tensor {
  const counts = [...ALPHABET].map(() => [...ALPHABET].map(() => 0.1));
  tokenise(TRAINING_TEXT).reduce((previous, next) => (counts[previous]![next]!++, next));
  const logits = batch.flat().flatMap((token) => counts[token]!.map(Math.log));
  return new Tensor('float32', logits, [batch.length, batch[0]!.length, ALPHABET.length]);
}

// Each position predicts the next token, so the labels are the inputs moved one to the left.
const tokens = SENTENCES.map(tokenise);
const time = Math.max(...tokens.map((sentence) => sentence.length)) - 1;
const pad = (sentence: number[], filler: number): number[] =>
  Array.from({ length: time }, (_, t) => sentence[t] ?? filler);
const logits = runModel(tokens.map((sentence) => pad(sentence, 0)));
const labels = new Tensor(
  'int64',
  tokens.flatMap((sentence) => pad(sentence.slice(1), PADDING)),
  [tokens.length, time],
);

const k = await backendFromArguments();

// The mean is over the tokens that are not padding.
const meanLoss = k.crossEntropy(logits, labels);
console.log(`perplexity: ${Math.exp(await meanLoss.item()).toFixed(4)}`);

// Padding costs exactly 0, so a sentence's loss is the sum of its row.
const losses = await k.crossEntropy(logits, labels, { reduction: 'none' }).read();
SENTENCES.forEach((sentence, i) => {
  const sum = [...losses.subarray(i * time, (i + 1) * time)].reduce((a, b) => a + b);
  console.log(`  "${sentence}": ${Math.exp(sum / (sentence.length - 1)).toFixed(4)}`);
});
k.dispose();
