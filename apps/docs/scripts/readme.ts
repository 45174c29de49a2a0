import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { fitsHeadline } from './fits-table.js';
import { headlineTable } from './headline.js';
import { benchmarkRecords, fitRecords } from './records.js';

export const README = fileURLToPath(new URL('../../../README.md', import.meta.url));

const FIGURES = /(<!-- figures: .*? -->).*?(<!-- end of figures -->)/s;

/** The README with the figures of the current records. */
export async function currentReadme(): Promise<string> {
  const readme = readFileSync(README, 'utf8');
  if (!FIGURES.test(readme)) throw new Error(`${README} has lost the comments around its figures.`);
  const figures = `${headlineTable(benchmarkRecords())}\n${fitsHeadline(fitRecords())}`;
  const updated = readme.replace(
    FIGURES,
    (_, start: string, end: string) => `${start}\n\n${figures}\n${end}`,
  );
  return format(updated, { ...(await resolveConfig(README)), filepath: README });
}
