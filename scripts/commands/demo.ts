import { parseArgs } from 'node:util';
import { buildFor, checkBackend, packageOf } from '../lib/build.js';
import { run } from '../lib/process.js';

export default function demo(args: string[]): void {
  const { values } = parseArgs({ args, options: { backend: { type: 'string', default: 'cpu' } } });
  const backend = checkBackend(values.backend);
  const packages = ['@loglik/core', packageOf(backend), '@loglik/models', '@loglik/examples'];
  buildFor(backend, ['--only', ...packages.map((name) => `--filter=${name}`)]);
  run([process.execPath, 'examples/dist/demo.js', '--backend', backend]);
}
