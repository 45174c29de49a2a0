// Builds the benchmark for the backend that its arguments name, and passes them on.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildFor, checkBackend } from '../lib/build.js';
import { ROOT, USER_FOLDER, run } from '../lib/process.js';

export default function bench(args: string[]): void {
  const { values } = parseArgs({ args, options: { backend: { type: 'string' } }, strict: false });
  buildFor(checkBackend(String(values.backend ?? 'cpu')), ['--filter=@loglik/bench']);
  run([process.execPath, join(ROOT, 'packages/bench/dist/cli.js'), ...args], { cwd: USER_FOLDER });
}
