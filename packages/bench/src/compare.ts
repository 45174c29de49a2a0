import { type Ceilings, ceilingFrom, ceilingWorkloads } from './ceilings.js';
import { floorOf } from './floor.js';
import type { Stopwatch } from './measure.js';
import type { FormTiming, Library } from './peers/protocol.js';
import { type PeerSettings, timePeers } from './peers/time-peers.js';
import type { BenchmarkRecord, Row } from './record.js';
import type { Report } from './report.js';
import { type Samples, disagreement } from './samples.js';
import { type BackendName, SMALL_CALLS, type Workload, nameOf } from './workload.js';

/** The libraries that run on the same device in the same way, and so show what it can do. */
const CEILING_SOURCES: Record<BackendName, Library[]> = {
  cuda: ['torch'],
  cpu: ['torch'],
  webgpu: ['platform', 'tfjs', 'jax-js'],
  wasm: ['platform', 'tfjs', 'jax-js'],
};

/** Every peer is given every workload. */
export function workOf(
  workloads: readonly Workload[],
  peers: Library[],
  backend: BackendName,
): Map<Library, Workload[]> {
  const work = new Map<Library, Workload[]>();
  for (const library of CEILING_SOURCES[backend]) work.set(library, ceilingWorkloads(backend));
  for (const library of peers) work.set(library, [...(work.get(library) ?? []), ...workloads]);
  return work;
}

/** Each peer's fastest form among those that give loglik's results. */
function fastestForms(
  workload: Workload,
  timings: FormTiming[],
  ours: Samples,
  report: Report,
): Row['peers'] {
  const fastest: Row['peers'] = {};
  for (const timing of timings) {
    const problem =
      'error' in timing
        ? timing.error.split('\n')[0]!.slice(0, 200)
        : disagreement(ours, timing.samples, workload.dtype);
    if (problem)
      report.note(`${timing.peer} (${timing.form}) is left out of ${nameOf(workload)}: ${problem}`);
    else if ('microseconds' in timing)
      fastest[timing.peer] = Math.min(fastest[timing.peer] ?? Infinity, timing.microseconds);
  }
  return fastest;
}

export interface Comparison extends Pick<BenchmarkRecord, 'versions' | 'ceilings' | 'rows'> {
  /** How many workloads loglik could not run. */
  failures: number;
}

/** Times the ceilings, the peers and then loglik, one at a time. */
export async function compare(
  stopwatch: Stopwatch,
  workloads: readonly Workload[],
  peers: Library[],
  settings: PeerSettings,
  report: Report,
  onRow: (row: Row) => void,
): Promise<Comparison> {
  const { backend, withSamples } = settings;
  const { versions, timings } = await timePeers(workOf(workloads, peers, backend), settings, report);
  const timingsOf = (workload: Workload, libraries: Library[]): FormTiming[] =>
    libraries.flatMap((library) => timings[library]?.[nameOf(workload)] ?? []);

  const ceilings: Ceilings = {};
  for (const workload of ceilingWorkloads(backend)) {
    const times = timingsOf(workload, CEILING_SOURCES[backend]).flatMap((timing) =>
      'error' in timing ? [] : timing.microseconds,
    );
    if (times.length > 0) Object.assign(ceilings, ceilingFrom(workload, Math.min(...times)));
  }
  // No peer has a tuned float64 product in WebAssembly, where a vector holds half as many.
  if (backend === 'wasm' && ceilings.float32GFs) ceilings.float64GFs = ceilings.float32GFs / 2;
  const rates = Object.entries(ceilings).map(([name, rate]) => `${name} ${rate.toFixed(1)}`);
  if (rates.length > 0) report.line(`Ceilings: ${rates.join(', ')}`);
  else report.note(`There are no floors, since ${CEILING_SOURCES[backend][0]} measures the ceilings.`);

  const rows: Row[] = [];
  for (const [i, workload] of workloads.entries()) {
    report.progress(`Timing loglik ${i + 1}/${workloads.length}: ${nameOf(workload)}`);
    const theirs = timingsOf(workload, peers);
    try {
      const { samples, ...timing } = await stopwatch.measure(workload, withSamples && theirs.length > 0);
      const row = {
        ...workload,
        ...timing,
        // A small call is all fixed cost, which the floor does not count.
        floor: workload.group === SMALL_CALLS ? null : floorOf(workload, ceilings),
        peers: fastestForms(workload, theirs, samples, report),
      };
      rows.push(row);
      onRow(row);
    } catch (error) {
      report.note(`loglik failed on ${nameOf(workload)}: ${(error as Error).message}`);
    }
  }
  return { versions, ceilings, rows, failures: workloads.length - rows.length };
}
