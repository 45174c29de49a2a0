import { existsSync } from 'node:fs';
import { capture, run, succeeds, type Command } from './process.js';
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

const listIn = (variable: string): string[] => process.env[variable]?.split(',').filter(Boolean) ?? [];

export const isCudaRequired = (): boolean =>
  listIn('LOGLIK_REQUIRE').some((x) => x === 'nvcc' || x === 'cuda');

export const hasNvidiaDriver = (): boolean =>
  existsSync('/proc/driver/nvidia/version') || succeeds(['nvidia-smi', '--list-gpus']);

export function turbo(task: string, { select = [], skip = [], isQuiet = false }: BuildOptions = {}): void {
  const command: Command = ['turbo', 'run', task, '--output-logs=new-only', ...select];
  const env = { TURBO_TELEMETRY_DISABLED: '1', LOGLIK_SKIP: [...listIn('LOGLIK_SKIP'), ...skip].join() };
  (isQuiet ? capture : run)(command, { env });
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
