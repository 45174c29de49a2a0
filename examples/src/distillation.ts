// Distils a teacher's logits into a student's, by gradient descent on their divergence. Each model is a table of logits.
import { createCpu } from '@loglik/cpu';
import { seededNormal } from './support/random.js';

const [POSITIONS, VOCABULARY] = [6, 50];
const TEMPERATURE = 2;
const LEARNING_RATE = 40;

const shape = [POSITIONS, VOCABULARY];
const teacher = { data: Float32Array.from({ length: POSITIONS * VOCABULARY }, seededNormal(1)), shape };
const student = { data: new Float32Array(POSITIONS * VOCABULARY), shape };
const attentionMask = [1, 1, 1, 1, 1, 0];

using k = await createCpu();
for (let step = 0; step <= 200; step++) {
  // The factor of T² keeps the gradient's size as the temperature changes.
  const options = { temperature: TEMPERATURE, gradOutput: TEMPERATURE ** 2, attentionMask };
  using result = k.klDivergenceWithGrad(student, teacher, options);
  if (step % 50 === 0) console.log(`divergence: ${(await result.loss.item()).toFixed(6)}`);
  (await result.grad.read()).forEach((slope, i) => (student.data[i]! -= LEARNING_RATE * slope));
}

for (const [name, logits] of Object.entries({ teacher, student })) {
  using scores = k.scoreTokens(logits, null, { top: 1, attentionMask });
  console.log(`the ${name} picks ${(await scores.topIndices.read()).join(' ')}`);
}
