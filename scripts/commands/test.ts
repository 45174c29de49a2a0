// Arguments go to vitest: `npm test -- packages/cpu` runs one package's tests.
import { turbo } from '../lib/build.js';
import { run } from '../lib/process.js';
import { provide } from '../lib/system-packages.js';

export default function test(args: string[]): void {
  const unmet = provide('cpu', 'wasm', 'browser', 'webgpu').join('\n');
  if (unmet) console.error(unmet);
  turbo('build');
  // The summary repeats them beside the suites that were skipped.
  run(['vitest', 'run', ...args], { env: { LOGLIK_UNMET_NEEDS: unmet } });
}
