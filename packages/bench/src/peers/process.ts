// The entry of a JavaScript peer's process. See protocol.ts.
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import manifest from '../../package.json' with { type: 'json' };
import { generate } from '../operands.js';
import { sample } from '../samples.js';
import { time } from '../timing.js';
import type { HostData, OpenPeer, Peer } from './peer.js';
import type { FormTiming, Job, NodeLibrary, Outcome, Ready, Request } from './protocol.js';

const LIBRARIES: Record<
  NodeLibrary,
  { load(): Promise<{ open: OpenPeer }>; pinned?: keyof typeof manifest.devDependencies }
> = {
  tfjs: { load: () => import('./tfjs.js'), pinned: '@tensorflow/tfjs-core' },
  'jax-js': { load: () => import('./jax-js.js'), pinned: '@jax-js/jax' },
  'numpy-ts': { load: () => import('./numpy-ts.js'), pinned: 'numpy-ts' },
  'ml-matrix': { load: () => import('./ml-matrix.js'), pinned: 'ml-matrix' },
  platform: { load: () => import('./platform.js') },
};

const send = (message: Ready | Outcome): void => console.log(JSON.stringify(message));

/** None of the libraries has 64-bit labels on every device. */
function hostOperands({ operands }: Job): HostData[] {
  return operands.map((spec, seed) => {
    const data = generate(spec, seed);
    return data instanceof BigInt64Array ? Int32Array.from(data, Number) : (data as HostData);
  });
}

async function timeJob<T>(
  peer: Peer<T>,
  job: Job,
  { peer: library, seconds, withSamples }: Request,
): Promise<FormTiming[]> {
  const forms = Object.entries(peer.forms(job));
  if (forms.length === 0) return [];
  const operands = hostOperands(job).map((data, i) => peer.upload(data, job.operands[i]!.shape)) as [T, T, T];
  const timings: FormTiming[] = [];
  for (const [form, run] of forms) {
    try {
      const { microseconds } = await time(
        () => run(...operands).forEach(peer.dispose),
        () => peer.sync?.(),
        seconds,
      );
      const results = withSamples ? run(...operands) : [];
      const samples = [];
      for (const result of results) samples.push(sample(await peer.read(result)));
      results.forEach(peer.dispose);
      timings.push({ peer: library, form, microseconds, samples });
    } catch (error) {
      timings.push({ peer: library, form, error: String(error) });
    }
  }
  operands.forEach(peer.dispose);
  return timings;
}

// What the bundled CommonJS libraries and the WebGPU ones expect to find.
Object.assign(globalThis, { require: createRequire(import.meta.url), __dirname: import.meta.dirname });
async function exposeWebGpu(): Promise<void> {
  const { create, globals } = await import('webgpu');
  Object.assign(globalThis, globals);
  Object.defineProperty(globalThis, 'navigator', { value: { gpu: create([]), userAgent: '' } });
}

const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const request = JSON.parse((await lines.next()).value) as Request;
const { load, pinned } = LIBRARIES[request.peer as NodeLibrary];
try {
  if (request.backend === 'webgpu') await exposeWebGpu();
  const peer = await (await load()).open(request.backend);
  send({ versions: pinned ? { [request.peer]: manifest.devDependencies[pinned] } : {} });
  if (!(await lines.next()).done) {
    for (const job of request.jobs) send({ name: job.name, timings: await timeJob(peer, job, request) });
  }
} catch (error) {
  send({ unavailable: String(error) });
}
// Their GPU devices would keep the process alive.
process.stdout.write('', () => process.exit());
