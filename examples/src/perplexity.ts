// The perplexity of a padded batch, from onnxruntime tensors as they are. Those of Transformers.js have the same
// `{ data, dims, type }`.
import { Tensor } from 'onnxruntime-common';
import { backendFromArguments } from './support/backend.js';
import { runModel, tokenise } from './support/letter-model.js';

const SENTENCES = ['the cat ran', 'that hat sat on the rat', 'quiz'];
/** The label of padding, and `ignoreIndex` by default. */
const PADDING = -100;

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
