// Each token's score in a padded batch, from a tokenizer's ids and mask as they are.
import { createCpu } from '@loglik/cpu';
import { Tensor } from 'onnxruntime-common';
import { runModel, tokenise } from './support/letter-model.js';

const SENTENCES = ['the cat ran', 'that hat sat on the rat', 'quiz'];

// As a tokenizer gives them: padded token ids, and a mask that is 0 at the padding.
const time = Math.max(...SENTENCES.map(({ length }) => length));
const padded = SENTENCES.map((sentence) => tokenise(sentence.padEnd(time)));
const mask = SENTENCES.flatMap(({ length }) => Array.from({ length: time }, (_, t) => Number(t < length)));
const tokens = new Tensor('int64', padded.flat(), [SENTENCES.length, time]);
const logits = runModel(padded);
// With `shift`, each position is scored against the next token.
const options = { shift: true, attentionMask: new Tensor('int64', mask, tokens.dims) };

using k = await createCpu();
using meanLoss = k.crossEntropy(logits, tokens, options);
console.log(`perplexity: ${Math.exp(await meanLoss.item()).toFixed(4)}`);

using scores = k.scoreTokens(logits, tokens, options);
const [logProbs, ranks] = await Promise.all([scores.logProb.read(), scores.rank.read()]);
SENTENCES.forEach((sentence, i) => {
  const [start, count] = [i * time, sentence.length - 1];
  const sum = [...logProbs.subarray(start, start + count)].reduce((a, b) => a + b);
  console.log(`  "${sentence}": ${Math.exp(-sum / count).toFixed(4)}`);
  console.log(`    each letter's rank: ${ranks.subarray(start, start + count).join(' ')}`);
});
