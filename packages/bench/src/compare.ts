import { type Ceilings, ceilingFrom, ceilingWorkloads } from './ceilings.js';
import { costOf, floorOf } from './floor.js';
import { Stopwatch } from './measure.js';
import { openBackend } from './open-backend.js';
import { methodOf } from './ops/index.js';
import { peakBytesOf } from './peak-memory.js';
import type { FormTiming, Library } from './peers/protocol.js';
import { type PeerSettings, type PeerTimings, startPeers } from './peers/time-peers.js';
import type { BenchmarkRecord, Row } from './record.js';
import type { Report } from './report.js';
import { type Samples, disagreement } from './samples.js';
import { isStopped } from './stop.js';
import type { Timing } from './timing.js';
import { uploaderFor } from './uploader.js';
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

type Timed = Extract<FormTiming, { microseconds: number }>;

/** Each peer's fastest form among those that give loglik's results. */
function fastestForms(workload: Workload, timings: FormTiming[], ours: Samples, report: Report): Timed[] {
  const fastest = new Map<string, Timed>();
  for (const timing of timings) {
    const problem =
      'error' in timing
        ? timing.error.split('\n')[0]!.slice(0, 200)
        : disagreement(ours, timing.samples, workload.dtype);
    if (problem)
      report.note(`${timing.peer} (${timing.form}) is left out of ${nameOf(workload)}: ${problem}`);
    else if (
      'microseconds' in timing &&
      timing.microseconds < (fastest.get(timing.peer)?.microseconds ?? Infinity)
    )
      fastest.set(timing.peer, timing);
  }
  return [...fastest.values()];
}

function timingsOf({ timings }: PeerTimings, workload: Workload, libraries: Library[]): FormTiming[] {
  return libraries.flatMap((library) => timings[library]?.[nameOf(workload)] ?? []);
}

function ceilingsOf(
  found: PeerTimings,
  ours: readonly { workload: Workload; timing: Timing }[],
  backend: BackendName,
  report: Report,
): Ceilings {
  const ceilings: Ceilings = {};
  for (const workload of ceilingWorkloads(backend)) {
    const times = timingsOf(found, workload, CEILING_SOURCES[backend]).flatMap((timing) =>
      'error' in timing ? [] : timing.microseconds,
    );
    if (times.length > 0) Object.assign(ceilings, ceilingFrom(workload, Math.min(...times)));
  }
  // No peer has a tuned float64 product in WebAssembly, where a vector holds half as many.
  // The device can do at least what loglik's own product does, which in JavaScript is more than any peer's.
  for (const { workload, timing } of ours) {
    if (!workload.op.startsWith('matmul') || workload.dtype !== 'float32' || !ceilings.float32GFs) continue;
    ceilings.float32GFs = Math.max(ceilings.float32GFs, costOf(workload).flops / timing.microseconds / 1e3);
  }
  if (backend === 'wasm' && ceilings.float32GFs) ceilings.float64GFs = ceilings.float32GFs / 2;
  const rates = Object.entries(ceilings).map(([name, rate]) => `${name} ${rate.toFixed(1)}`);
  if (rates.length > 0) report.line(`Ceilings: ${rates.join(', ')}`);
  else report.note(`There are no floors, since ${CEILING_SOURCES[backend][0]} measures the ceilings.`);
  return ceilings;
}

interface Measured {
  workload: Workload;
  timing: Timing;
  samples: Samples;
  peakBytes?: number;
}

/** On a backend of its own, whose memory is free again before the peers run. */
async function measureLoglik(
  workloads: readonly Workload[],
  { backend, seconds, withSamples, stop }: PeerSettings,
  report: Report,
): Promise<Measured[]> {
  using k = await openBackend(backend);
  const stopwatch = new Stopwatch(k, seconds, uploaderFor(k));
  const measured: Measured[] = [];
  for (const [i, workload] of workloads.entries()) {
    if (await isStopped(stop)) break;
    report.progress(`Timing loglik ${i + 1}/${workloads.length}: ${nameOf(workload)}`);
    try {
      const { samples, ...timing } = await stopwatch.measure(workload, withSamples);
      const peakBytes = methodOf(workload).measuresMemory ? await peakBytesOf(backend, workload) : undefined;
      measured.push({ workload, timing, samples, peakBytes });
    } catch (error) {
      report.note(`loglik failed on ${nameOf(workload)}: ${(error as Error).message}`);
    }
  }
  return measured;
}

export interface Comparison extends Pick<BenchmarkRecord, 'versions' | 'ceilings' | 'rows' | 'cutShort'> {
  /** How many workloads loglik did not run. */
  failures: number;
}

/** Times loglik and then each peer, one at a time. A run that is stopped gives what it has so far. */
export async function compare(
  workloads: readonly Workload[],
  peers: Library[],
  settings: PeerSettings,
  report: Report,
): Promise<Comparison> {
  const { backend, withSamples, stop } = settings;
  const timePeers = await startPeers(workOf(workloads, peers, backend), settings, report);
  const ours = { ...settings, withSamples: withSamples && peers.length > 0 };
  const measured = await measureLoglik(workloads, ours, report);
  const cutShort = stop.aborted ? ['loglik'] : [];
  const found = await timePeers();

  for (const peer of stop.aborted ? peers : []) {
    const done = workloads.filter((workload) => found.timings[peer]?.[nameOf(workload)]).length;
    if (done === workloads.length) continue;
    cutShort.push(peer);
    report.note(`${peer} was cut short after ${done} of ${workloads.length} workloads.`);
  }

  const ceilings = ceilingsOf(found, measured, backend, report);
  const rows = measured.map(({ workload, timing, samples, peakBytes }): Row => {
    const forms = fastestForms(workload, timingsOf(found, workload, peers), samples, report);
    const theirPeaks = forms.flatMap((form) => (form.peakBytes ? [[form.peer, form.peakBytes]] : []));
    return {
      ...workload,
      ...timing,
      // A small call is all fixed cost, which the floor does not count.
      floor: workload.group === SMALL_CALLS ? null : floorOf(workload, ceilings),
      peers: Object.fromEntries(forms.map((form) => [form.peer, form.microseconds])),
      peakBytes: peakBytes ? { loglik: peakBytes, ...Object.fromEntries(theirPeaks) } : undefined,
    };
  });
  return { versions: found.versions, ceilings, rows, cutShort, failures: workloads.length - rows.length };
}
