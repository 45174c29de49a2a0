// Finds the Nile's drop in level, and forecasts carbon dioxide with an ARIMA model that is chosen, saved and loaded.
import { type ArimaModel, fitArima, fitStructural, loadModel } from '@loglik/models';
import { backendFromArguments } from './support/backend.js';
import { drawForecast } from './support/chart.js';
import { co2, nile } from './support/series.js';

using k = await backendFromArguments();

const river = await fitStructural(k, nile.values);
const { level } = await river.components();
const changes = level.subarray(1).map((value, t) => value - level[t]!);
console.log(`\n${river.summary()}\n`);
console.log(`year of the greatest fall: ${nile.firstYear + 1 + changes.indexOf(Math.min(...changes))}`);

const chosen = await fitArima(k, co2.values, { order: 'auto', seasonal: 12 });
const model = await loadModel<ArimaModel>(k, JSON.parse(JSON.stringify(chosen)));
const ahead = await model.forecast(120);
console.log(`\n${model.summary()}\n`);
console.log(
  `ppm in December 2011: ${ahead.mean[119]!.toFixed(1)}, from ${ahead.lower[119]!.toFixed(1)} to ${ahead.upper[119]!.toFixed(1)}`,
);
console.log(`chart: ${drawForecast('co2-arima', co2, ahead)}`);
