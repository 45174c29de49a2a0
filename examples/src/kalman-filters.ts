// Runs 10,000 Kalman filters as one batch. Each tracks a point that wanders in the plane, from noisy sightings.
// One has a broken model and diverges. With `onFailure: 'nan'` it turns to NaN alone, and `info` says when.
import { backendFromArguments } from './support/backend.js';
import { seededNormal } from './support/random.js';
import { dot, squaredDistance } from './support/vectors.js';

const FILTERS = 10_000;
const STEPS = 20;
const BROKEN = 4321;
const WANDER = 0.1;
const SENSOR_NOISE = 1;

const k = await backendFromArguments();
const normal = seededNormal(1);

// prettier-ignore
const filters = Array.from({ length: FILTERS }, (_, i) => ({
  truth: [normal(), normal()],
  estimate: [0, 0],
  covariance: [[1, 0], [0, 1]],
  // The broken filter's has a correlation of 4, so it is no covariance at all.
  processNoise: i === BROKEN ? [[WANDER, 4 * WANDER], [4 * WANDER, WANDER]] : [[WANDER, 0], [0, WANDER]],
  diverged: false,
}));

const info = k.empty([FILTERS], 'int32');
for (let step = 1; step <= STEPS; step++) {
  for (const filter of filters) {
    filter.truth = filter.truth.map((x) => x + Math.sqrt(WANDER) * normal());
    filter.covariance = filter.covariance.map((row, i) => row.map((p, j) => p + filter.processNoise[i]![j]!));
  }

  // With P the covariance and S = P + R that of the innovation, the gain's transpose is S⁻¹P.
  const covariances = filters.map((filter) => filter.covariance);
  using factors = k.cholesky(covariances, { jitter: SENSOR_NOISE, onFailure: 'nan', info });
  using solved = k.choleskySolve(covariances, factors, { onFailure: 'nan' });
  const [gains, failures] = await Promise.all([solved.read(), info.read()]);

  filters.forEach((filter, f) => {
    if (failures[f] && !filter.diverged) {
      filter.diverged = true;
      console.log(`filter ${f} diverged at step ${step}`);
    }
    const gain = [0, 1].map((i) => [gains[4 * f + i]!, gains[4 * f + 2 + i]!]);
    const innovation = filter.truth.map(
      (x, i) => x + Math.sqrt(SENSOR_NOISE) * normal() - filter.estimate[i]!,
    );
    const { covariance } = filter;
    filter.estimate = filter.estimate.map((x, i) => x + dot(gain[i]!, innovation));
    filter.covariance = covariance.map((row, i) => row.map((p, j) => p - dot(gain[i]!, covariance[j]!)));
  });
}

const sound = filters.filter((filter) => filter.estimate.every(Number.isFinite));
const error =
  sound.reduce((sum, filter) => sum + squaredDistance(filter.estimate, filter.truth), 0) / (2 * sound.length);
console.log(`filters still tracking: ${sound.length}`);
console.log(`their mean squared error: ${error.toFixed(4)}`);
console.log(`the error that they expect: ${sound[0]!.covariance[0]![0]!.toFixed(4)}`);
k.dispose();
