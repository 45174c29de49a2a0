import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, hostname } from 'node:os';
import { CEILINGS, CEILING_METHODS } from '../ceilings.js';
import { methodOf, opOf } from '../ops/index.js';
import type { Report } from '../report.js';
import { type BackendName, SMALL_CALLS, type Workload, nameOf } from '../workload.js';
import { PeerProcess } from './client.js';
import type { FormTiming, Job, Library } from './protocol.js';

export interface PeerSettings {
  backend: BackendName;
  /** In words, as the backend gives it. */
  device: string;
  seconds: number;
  withSamples: boolean;
  python: string;
  /** Keeps timings for a later run on the same machine. */
  peersFile?: string;
  /** Ends the run early. */
  stop: AbortSignal;
}

export interface PeerTimings {
  /** What they were timed on and how. */
  setting: string;
  versions: Record<string, string>;
  /** By library, then by workload. */
  timings: Partial<Record<Library, Record<string, FormTiming[]>>>;
}

function loadEarlier({ peersFile, backend, device, withSamples }: PeerSettings): PeerTimings {
  const setting = `${backend} on ${device} at ${hostname()}, ${withSamples ? 'with' : 'without'} results`;
  if (!peersFile || !existsSync(peersFile)) return { setting, versions: {}, timings: {} };
  const earlier = JSON.parse(readFileSync(peersFile, 'utf8')) as PeerTimings;
  if (earlier.setting !== setting) {
    throw new Error(
      `${peersFile} holds peers for "${earlier.setting}", but this run is "${setting}". Name another file.`,
    );
  }
  return earlier;
}

function jobOf(workload: Workload): Job {
  const isCeiling = workload.group === CEILINGS;
  return {
    ...workload,
    name: nameOf(workload),
    family: isCeiling ? 'ceilings' : opOf(workload).name,
    operands: (isCeiling ? CEILING_METHODS[workload.op]! : methodOf(workload)).operands(workload),
    measuresMemory: !isCeiling && Boolean(methodOf(workload).measuresMemory),
    withHostTime: workload.group === SMALL_CALLS,
  };
}

/** Compiling takes most of these peers' time, and a process compiles on one core. */
const SHARE_OF_CORES: Partial<Record<Library, number>> = { torchCompile: 3 / 4, jax: 1 / 5 };
/** Starting a process takes as long as compiling this many jobs. */
const FEWEST_JOBS = 3;

/** Deals a library's jobs among its processes. Small calls come first in the first: see python/peers.py. */
function deal(library: Library, jobs: Job[]): Job[][] {
  const cores = Math.round(availableParallelism() * (SHARE_OF_CORES[library] ?? 0));
  const count = Math.max(1, Math.min(cores, Math.floor(jobs.length / FEWEST_JOBS)));
  const shares = Array.from({ length: count }, (_, i) =>
    i > 0 ? [] : jobs.filter((job) => job.withHostTime),
  );
  for (const job of jobs.filter(({ withHostTime }) => !withHostTime))
    shares.reduce((least, share) => (share.length < least.length ? share : least)).push(job);
  return shares.filter((share) => share.length > 0);
}

/** Starts every library's processes at once, and waits until they have compiled. One that is absent becomes a note. */
export async function preparePeers(
  work: Map<Library, Workload[]>,
  { backend, seconds, withSamples, python, stop }: Omit<PeerSettings, 'device'>,
  report: Report,
): Promise<{ ready: PeerProcess[]; versions: Record<string, string> }> {
  const threads = backend === 'wasm' ? 1 : availableParallelism();
  const processes = [...work].flatMap(([peer, workloads]) =>
    deal(peer, workloads.map(jobOf)).map(
      (jobs) => new PeerProcess({ peer, backend, seconds, threads, withSamples, jobs }, python),
    ),
  );

  stop.addEventListener('abort', () => processes.forEach((peer) => peer.kill()));

  const ready: PeerProcess[] = [];
  const versions = {};
  for (const peer of processes) {
    report.progress(`Preparing ${peer.request.peer}`);
    try {
      Object.assign(versions, await peer.ready());
      ready.push(peer);
    } catch (error) {
      if (!stop.aborted) report.note(`${peer.request.peer} was skipped: ${(error as Error).message}`);
    }
  }
  return { ready, versions };
}

/** Prepares the libraries, and gives the function that times them. One that crashes becomes a note, and the run goes on. */
export async function startPeers(
  work: Map<Library, Workload[]>,
  settings: PeerSettings,
  report: Report,
): Promise<() => Promise<PeerTimings>> {
  const found = loadEarlier(settings);
  const isNew = (library: Library, workload: Workload): boolean =>
    !found.timings[library]?.[nameOf(workload)];
  const left = new Map(
    [...work].map(([library, workloads]) => [library, workloads.filter((each) => isNew(library, each))]),
  );
  const { ready, versions } = await preparePeers(left, settings, report);
  Object.assign(found.versions, versions);

  return async () => {
    for (const peer of ready) {
      const { peer: library, jobs } = peer.request;
      let done = 0;
      try {
        for await (const { name, timings } of peer.outcomes()) {
          (found.timings[library] ??= {})[name] = timings;
          report.progress(`Timed ${library} ${++done}/${jobs.length}: ${name}`);
        }
      } catch (error) {
        if (!settings.stop.aborted)
          report.note(`${library} stopped at ${jobs[done]?.name}: ${(error as Error).message}`);
      }
      if (settings.peersFile) writeFileSync(settings.peersFile, JSON.stringify(found));
    }
    return found;
  };
}
