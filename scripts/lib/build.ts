import { existsSync } from 'node:fs';
import { capture, listIn, run, succeeds } from './process.js';
import { demand } from './system-packages.js';

/** The slow parts of a build, as `LOGLIK_SKIP` names them. */
const BINARIES = ['cpu', 'wasm', 'cuda'] as const;
type Binary = (typeof BINARIES)[number];

interface BuildOptions {
  /** Turbo's arguments that select packages. Without any, the whole workspace. */
  select?: readonly string[];
  skip?: readonly Binary[];
  /** Prints the build's log only if it fails. */
  isQuiet?: boolean;
}

export const isCudaRequired = (): boolean =>
  listIn('LOGLIK_REQUIRE').some((x) => x === 'nvcc' || x === 'cuda');

export const hasNvidiaDriver = (): boolean =>
  existsSync('/proc/driver/nvidia/version') || succeeds(['nvidia-smi', '--list-gpus']);

/** With `build` in `LOGLIK_SKIP`, every package is taken to be built already. */
export function turbo(task: string, { select = [], skip = [], isQuiet = false }: BuildOptions = {}): void {
  const skipped = [...listIn('LOGLIK_SKIP'), ...skip];
  const isBuilt = skipped.includes('build');
  if (isBuilt && task === 'build') return;
  // Once, before two packages find it missing at the same moment.
  if (!isBuilt && BINARIES.some((binary) => !skipped.includes(binary))) demand('cmake');
  const flags = ['--output-logs=new-only', ...(isBuilt ? ['--only'] : []), ...select];
  const env = { TURBO_TELEMETRY_DISABLED: '1', LOGLIK_SKIP: skipped.join() };
  (isQuiet ? capture : run)(['turbo', 'run', task, ...flags], { env });
}

/** Each value of `--backend`, and the package that serves it. */
const PACKAGES = { cpu: 'cpu', wasm: 'cpu', webgpu: 'webgpu', cuda: 'cuda-node' };
type BackendName = keyof typeof PACKAGES;

export function checkBackend(name: string): BackendName {
  if (Object.hasOwn(PACKAGES, name)) return name as BackendName;
  throw new Error(`--backend must be one of ${Object.keys(PACKAGES).join(', ')}; got "${name}"`);
}

export const packageOf = (backend: BackendName): string => `@loglik/${PACKAGES[backend]}`;

/** Readies the machine for one backend, and builds the selected packages with that backend's binary alone. */
export function buildFor(backend: BackendName, select: readonly string[]): void {
  if (backend !== 'cuda') demand(backend);
  else if (!hasNvidiaDriver()) {
    throw new Error(
      'BACKEND_UNAVAILABLE: cuda needs an NVIDIA GPU and driver 580 or later; try --backend cpu',
    );
  }
  console.error(
    `Building for ${backend}${backend === 'webgpu' ? '' : ' (the first time compiles its kernels)'}...`,
  );
  turbo('build', { select, skip: BINARIES.filter((binary) => binary !== backend), isQuiet: true });
}
