import type { FitRecord } from '@loglik/bench';
import { BACKEND_LABELS, formatRatio, formatTime, machineOf } from '../src/benchmarks/figures.js';
import { asText, table } from './markdown.js';
import type { Named } from './records.js';

/** A row for each fit, and a column for each backend. */
export function fitsTable(runs: Named<FitRecord>[]): string {
  const records = runs.map(({ record }) => record);
  const rows = (records[0]?.fits ?? []).map(({ name }) => [
    asText(name),
    ...records.map(({ fits }) => {
      const fit = fits.find((each) => each.name === name);
      if (!fit) return '–';
      const peers = Object.entries(fit.peers).map(
        ([peer, time]) => `**${formatRatio(time / fit.milliseconds)}** ${asText(peer)}`,
      );
      return `${formatTime(1000 * fit.milliseconds)}: ${peers.join(', ')}`;
    }),
  ]);
  const facts = [
    ['Hardware', ...records.map((record) => asText(machineOf(record)))],
    ['Commit', ...records.map(({ commit }) => asText(commit))],
  ];
  return `${table(['', ...records.map(({ backend }) => BACKEND_LABELS[backend])], [...rows, ...facts])}\n`;
}

/** One sentence, with the range on each backend. */
export function fitsHeadline(runs: Named<FitRecord>[]): string {
  const ranges = runs.map(({ record: { backend, fits } }) => {
    const ratios = fits.map(
      ({ milliseconds, peers }) => (peers.statsmodels ?? peers['scikit-learn']!) / milliseconds,
    );
    return `**${formatRatio(Math.min(...ratios))} to ${formatRatio(Math.max(...ratios))}** (${BACKEND_LABELS[backend]})`;
  });
  return `Whole fits run at ${ranges.join(' and ')} the speed of statsmodels and scikit-learn.\n`;
}
