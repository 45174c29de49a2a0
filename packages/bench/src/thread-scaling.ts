import { Stopwatch } from './measure.js';
import { openBackend } from './open-backend.js';
import type { Row } from './record.js';
import type { Report } from './report.js';
import { type BackendName, type Workload, nameOf } from './workload.js';

/** Times a CPU engine on 1, 2, 4 and so on up to `maxThreads` threads. */
export async function threadScaling(
  backend: BackendName,
  workloads: readonly Workload[],
  maxThreads: number,
  seconds: number,
  report: Report,
): Promise<Row[]> {
  const counts = [maxThreads];
  for (let threads = 1; threads < maxThreads; threads *= 2) counts.splice(-1, 0, threads);

  const series = workloads.map((): Row[] => []);
  for (const threads of counts) {
    const k = await openBackend(backend, { threads });
    const stopwatch = new Stopwatch(k, seconds);
    for (const [i, workload] of workloads.entries()) {
      report.progress(`Threads ${threads}: ${nameOf(workload)}`);
      const { microseconds, hostMicroseconds } = await stopwatch.measure(workload);
      series[i]!.push({ ...workload, microseconds, hostMicroseconds, floor: null, peers: {}, threads });
    }
    k.dispose();
  }
  for (const rows of series) {
    for (const row of rows)
      report.row(
        row,
        `threads ${row.threads}: ${(rows[0]!.microseconds / row.microseconds).toFixed(2)}× one`,
      );
  }
  return series.flat();
}
