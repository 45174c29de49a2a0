import type { BenchmarkRecord } from '@loglik/bench';
import { BACKEND_LABELS, groupsOf, machineOf, speedUps } from '../src/benchmarks/figures.js';
import { asText, table } from './markdown.js';
import type { Named } from './records.js';

const KINDS = {
  workloads: {
    label: 'workloads',
    chart: 'WorkloadBars',
    guide:
      'Bars show time, so shorter is better. Each workload has its own scale. Beside a peer is its time over loglik’s.',
  },
  sweep: {
    label: 'sweep',
    chart: 'SweepChart',
    guide:
      'Each chart varies one size. Both axes are logarithmic, lower is better, and a ring marks a cliff.',
  },
  threads: {
    label: 'threads',
    chart: 'ThreadCharts',
    guide: 'Each chart shows the speed-up over one thread. The dashed line is perfect scaling.',
  },
  against: {
    label: 'beside another build',
    chart: 'WorkloadBars',
    guide: 'Bars show time, so shorter is better. Beside the other build is its time over this one’s.',
  },
};

export function titleOf({ name, record: { backend, kind } }: Named<BenchmarkRecord>): string {
  const title = `${BACKEND_LABELS[backend]} ${KINDS[kind].label}`;
  return name === backend || name === `${backend}-${kind}` ? title : `${title} (${name})`;
}

export const linkOf = ({ name }: Named<BenchmarkRecord>): string => `/benchmarks/runs/${name}`;

/** The headings are Markdown, for the outline and the search. The figures stay in the record, which the page imports. */
export function runPage(run: Named<BenchmarkRecord>): string {
  const { chart, guide } = KINDS[run.record.kind];
  const imports = ['RunFacts', 'Shortfalls', chart].map(
    (component) => `import ${component} from '../../../src/benchmarks/${component}.vue';`,
  );
  return [
    `<script setup>\nimport record from '@loglik/bench/results/${run.name}.json';\n${imports.join('\n')}\n</script>`,
    `# ${asText(titleOf(run))}`,
    `${guide} See [the method](../index.md#method).`,
    '<RunFacts :record="record" />',
    ...(run.record.kind === 'threads' ? [] : ['## Where loglik loses', '<Shortfalls :record="record" />']),
    ...groupsOf(run.record.rows).flatMap(([group], i) => [
      `## ${asText(group)}`,
      `<${chart} :record="record" :group="${i}" />`,
    ]),
  ].join('\n\n');
}

export function runsTable(runs: Named<BenchmarkRecord>[]): string {
  if (runs.length === 0) return 'There are none yet.\n';
  const hasSweep = runs.some(({ record }) => record.kind === 'sweep');
  const rows = runs.map((run) => {
    const { rows: points, kind } = run.record;
    const ratios = speedUps(points);
    return [
      `[${asText(titleOf(run))}](${linkOf(run)})`,
      asText(machineOf(run.record)),
      ratios.length > 0 ? `${ratios.filter((ratio) => ratio < 1).length} of ${ratios.length}` : '',
      ...(hasSweep
        ? [kind === 'sweep' ? `${points.filter((point) => point.cliff).length} of ${points.length}` : '']
        : []),
    ];
  });
  return `${table(['Charts', 'Hardware', 'Slower than a peer on', ...(hasSweep ? ['Cliffs'] : [])], rows)}\n`;
}
