import { METHOD_DTYPES } from '@loglik/conformance';
import type { Dtype } from '@loglik/core';
import { BACKEND_LABELS, deviceLabel } from '../src/benchmarks/figures.js';
import { asText, table } from './markdown.js';
import type { ConformanceRecord, Named, Support } from './records.js';

const DTYPES: Dtype[] = ['float16', 'bfloat16', 'float32', 'float64', 'complex64', 'complex128'];
const MARKS: Record<Support | 'absent', string> = {
  passed: '✓',
  failed: '**failed**',
  unsupported: 'no',
  absent: 'not run',
};

const HEADINGS: Record<string, string> = { ...BACKEND_LABELS, cpu: 'CPU and WebAssembly' };

function sectionOf({ name, record: { date, runs, support } }: Named<ConformanceRecord>): string {
  const distinct = (key: 'engine' | 'device' | 'tier'): string =>
    asText(
      [...new Set(runs.flatMap((run) => run[key] ?? []))]
        .map((text) => (key === 'device' ? deviceLabel(text) : text))
        .join(', '),
    );
  const total = (key: 'passed' | 'failed'): string =>
    runs.reduce((sum, run) => sum + run[key], 0).toLocaleString('en');
  const backend = name.replace(/^conformance-/, '');
  const facts = [
    distinct('device') && `Device: ${distinct('device')}.`,
    distinct('engine') && `Engine: ${distinct('engine')}.`,
    distinct('tier') && `Tier: ${distinct('tier')}.`,
    `${total('passed')} passed and ${total('failed')} failed`,
    runs.length > 1 && `over ${runs.length} kernel variants`,
    `on ${asText(date)}.`,
  ];
  const rows = Object.entries(METHOD_DTYPES).map(([method, taken]) => [
    `\`${method}\``,
    ...DTYPES.map((dtype) => (taken.includes(dtype) ? MARKS[support?.[method]?.[dtype] ?? 'absent'] : '')),
  ]);
  return [
    `## ${asText(HEADINGS[backend] ?? backend)}`,
    facts.filter(Boolean).join(' '),
    support ? table(['Method', ...DTYPES], rows) : '',
  ].join('\n\n');
}

/** A table of method by dtype for each recorded backend. */
export function supportTables(records: Named<ConformanceRecord>[]): string {
  return records.length > 0
    ? `${records.map(sectionOf).join('\n\n')}\n`
    : 'No conformance run is recorded.\n';
}
