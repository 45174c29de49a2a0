import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { operandsOf } from '../operands.js';
import type { Report } from '../report.js';
import { SMALL_CALLS } from '../suites.js';
import { type AnyWorkload, type BackendName, nameOf } from '../workload.js';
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
}

export interface PeerTimings {
  /** What they were timed on and how. */
  setting: string;
  versions: Record<string, string>;
  /** By library, then by workload. */
  timings: Partial<Record<Library, Record<string, FormTiming[]>>>;
}

/** Compiling takes most of its time, and uses one core. */
const COMPILE_PROCESSES = 4;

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

function jobOf(workload: AnyWorkload): Job {
  return {
    ...workload,
    name: nameOf(workload),
    operands: operandsOf(workload),
    withHostTime: workload.group === SMALL_CALLS,
  };
}

/** Times each library on its workloads. One that is absent or crashes becomes a note, and the run goes on. */
export async function timePeers(
  work: Map<Library, AnyWorkload[]>,
  settings: PeerSettings,
  report: Report,
): Promise<PeerTimings> {
  const { backend, seconds, withSamples, python, peersFile } = settings;
  const found = loadEarlier(settings);

  const processes = [...work].flatMap(([library, workloads]) => {
    const jobs = workloads.map(jobOf).filter(({ name }) => !found.timings[library]?.[name]);
    const count = Math.min(jobs.length, library === 'torchCompile' ? COMPILE_PROCESSES : 1);
    return Array.from({ length: count }, (_, part) => {
      const share = jobs.filter((_job, i) => i % count === part);
      return new PeerProcess({ peer: library, backend, seconds, withSamples, jobs: share }, python);
    });
  });

  const ready: PeerProcess[] = [];
  for (const peer of processes) {
    report.progress(`Preparing ${peer.request.peer}`);
    try {
      Object.assign(found.versions, await peer.ready());
      ready.push(peer);
    } catch (error) {
      report.note(`${peer.request.peer} was skipped: ${(error as Error).message}`);
    }
  }

  for (const peer of ready) {
    const { peer: library, jobs } = peer.request;
    let done = 0;
    try {
      for await (const { name, timings } of peer.outcomes()) {
        (found.timings[library] ??= {})[name] = timings;
        report.progress(`Timed ${library} ${++done}/${jobs.length}: ${name}`);
      }
    } catch (error) {
      report.note(`${library} stopped at ${jobs[done]?.name}: ${(error as Error).message}`);
    }
    if (peersFile) writeFileSync(peersFile, JSON.stringify(found));
  }
  return found;
}
