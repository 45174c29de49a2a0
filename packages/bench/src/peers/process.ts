// The entry of a JavaScript peer's process. See protocol.ts.
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import manifest from '../../package.json' with { type: 'json' };
import { CEILING_METHODS } from '../ceilings.js';
import { generate } from '../operands.js';
import { methodOf } from '../ops/index.js';
import { sample } from '../samples.js';
import { time, wakingSecondsOf } from '../timing.js';
import { LIBRARIES, type OpenLibrary } from './libraries.js';
import type { HostData, Operands } from './peer.js';
import type { FormTiming, Job, NodeLibrary, Outcome, Ready, Request } from './protocol.js';

const PACKAGES: Partial<Record<NodeLibrary, keyof typeof manifest.devDependencies>> = {
  tfjs: '@tensorflow/tfjs-core',
  'jax-js': '@jax-js/jax',
  'numpy-ts': 'numpy-ts',
  'ml-matrix': 'ml-matrix',
};

const send = (message: Ready | Outcome): void => console.log(JSON.stringify(message));

/** None of the libraries has 64-bit labels on every device. */
function hostOperands({ operands }: Job): HostData[] {
  return operands.map((spec, seed) => {
    const data = generate(spec, seed);
    if (!(data instanceof BigInt64Array)) return data as HostData;
    const [words, lowWords] = [new Int32Array(data.buffer), new Int32Array(data.length)];
    for (let i = 0; i < data.length; i++) lowWords[i] = words[2 * i]!;
    return lowWords;
  });
}

let busyUntil = -Infinity;

async function timeJob<T>(
  { peer, forms: formsOf }: OpenLibrary<T>,
  job: Job,
  { peer: library, backend, seconds, withSamples }: Request,
): Promise<FormTiming[]> {
  if (!peer.dtypes.includes(job.dtype)) return [];
  const forms = Object.entries(formsOf(CEILING_METHODS[job.op] ?? methodOf(job), job));
  if (forms.length === 0) return [];
  const operands = hostOperands(job).map((data, i) =>
    peer.upload(data, job.operands[i]!.shape),
  ) as Operands<T>;
  const timings: FormTiming[] = [];
  for (const [form, run] of forms) {
    try {
      const subject = { call: () => run(...operands).forEach(peer.dispose), sync: () => peer.sync?.() };
      // As loglik's is, the first call is outside the warm-up, since it compiles.
      const results = run(...operands);
      await subject.sync();
      const samples = [];
      for (const result of withSamples ? results : []) samples.push(sample(await peer.read(result)));
      results.forEach(peer.dispose);

      const { microseconds } = await time(subject, seconds, wakingSecondsOf(backend, busyUntil));
      busyUntil = performance.now();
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
const pinned = PACKAGES[request.peer as NodeLibrary];
try {
  if (request.backend === 'webgpu') await exposeWebGpu();
  const library = await LIBRARIES[request.peer as NodeLibrary](request.backend);
  send({ versions: pinned ? { [request.peer]: manifest.devDependencies[pinned] } : {} });
  if (!(await lines.next()).done) {
    for (const job of request.jobs) send({ name: job.name, timings: await timeJob(library, job, request) });
  }
} catch (error) {
  send({ unavailable: String(error) });
}
// Their GPU devices would keep the process alive.
process.stdout.write('', () => process.exit());
