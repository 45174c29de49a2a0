// Writes the parts of the site that come from the source and from the recorded runs. Git ignores them all.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { writeApiReference } from './api-reference.js';
import { runPage, runsTable } from './benchmark-pages.js';
import { fitsHeadline, fitsTable } from './fits-table.js';
import { headlineTable } from './headline.js';
import { memoryTable } from './memory-table.js';
import { benchmarkRecords, conformanceRecords, fitRecords } from './records.js';
import { supportTables } from './support-table.js';

for (const folder of ['generated', 'pages/benchmarks/runs']) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
}

const runs = benchmarkRecords();
for (const run of runs) writeFileSync(`pages/benchmarks/runs/${run.name}.md`, runPage(run));
writeFileSync('generated/runs.md', runsTable(runs));
writeFileSync('generated/headline.md', `${headlineTable(runs)}\n${fitsHeadline(fitRecords())}`);
writeFileSync('generated/fits.md', fitsTable(fitRecords()));
writeFileSync('generated/memory.md', memoryTable(runs));
writeFileSync('generated/support.md', supportTables(conformanceRecords()));
await writeApiReference('pages/reference/api');
