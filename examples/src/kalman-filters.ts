// Runs 10,000 Kalman filters in one call. Each tracks a point that wanders in the plane, from noisy sightings.
// One has a broken model and diverges. With `onFailure: 'nan'` it turns to NaN alone, and `info` says when.
import { backendFromArguments } from './support/backend.js';
import { seededNormal } from './support/random.js';
import { squaredDistance } from './support/vectors.js';

const FILTERS = 10_000;
const STEPS = 20;
const BROKEN = 4321;
const WANDER = 0.1;

const k = await backendFromArguments();
const normal = seededNormal(1);

const tracks = Array.from({ length: FILTERS }, () => {
  let place = [normal(), normal()];
  return Array.from({ length: STEPS }, () => (place = place.map((x) => x + Math.sqrt(WANDER) * normal())));
});
const sightings = tracks.map((track) => track.map((place) => place.map((x) => x + normal())));

// prettier-ignore
const identity = [[1, 0], [0, 1]];
// `[FILTERS, 1, 2, 2]`: each filter has its own, for all steps. A correlation of 4 is no covariance at all.
// prettier-ignore
const processNoise = tracks.map((_, i) => [[[WANDER, 0], [i === BROKEN ? 4 * WANDER : 0, WANDER]]]);
const model = {
  transition: identity,
  processNoise,
  observation: identity,
  observationNoise: identity,
  initialMean: [0, 0],
  initialCovariance: identity,
};

const info = k.empty([FILTERS], 'int32');
const filtered = k.kalmanFilter(sightings, model, { onFailure: 'nan', info });
const [means, covariances, failures] = await Promise.all([
  filtered.mean.read(),
  filtered.covariance.read(),
  info.read(),
]);

const errors = tracks.flatMap((track, i) => {
  if (failures[i] === 0)
    return [
      squaredDistance(track.at(-1)!, [...means.subarray(2 * (STEPS * (i + 1) - 1), 2 * STEPS * (i + 1))]) / 2,
    ];
  console.log(`filter ${i} diverged at step ${failures[i]}`);
  return [];
});
console.log(`filters still tracking: ${errors.length}`);
console.log(`their mean squared error: ${(errors.reduce((a, b) => a + b) / errors.length).toFixed(4)}`);
console.log(`the error that they expect: ${covariances.at(-1)!.toFixed(4)}`);
k.dispose();
