import { parseArgs } from 'node:util';
import { type Library, NODE_LIBRARIES, PYTHON_LIBRARIES } from './peers/protocol.js';
import type { BenchmarkRecord } from './record.js';
import { BACKEND_NAMES, type BackendName } from './workload.js';

const PEERS = [...PYTHON_LIBRARIES, ...NODE_LIBRARIES].filter((library) => library !== 'platform');

export const USAGE = `Times loglik beside the machine's floor and its peers.

usage: node packages/bench/dist/cli.js [workloads|sweep|threads] [options]

  workloads          the main workloads, with each peer's results checked against loglik's (default)
  sweep              many class counts, matrix sizes and batches; prints the cliffs and the points behind a peer
  threads            the native CPU engine from one thread to all

  --backend NAME     ${BACKEND_NAMES.join(', ')} (default: cpu)
  --filter PATTERN   only workloads whose name or heading matches this regular expression
  --peers LIST       none, or some of ${PEERS.join(',')}
  --peers-file FILE  keeps the peers' times, and reuses them on the same machine
  --python PROGRAM   a Python with PyTorch, and JAX if it is a peer (default: python3)
  --seconds NUMBER   the time spent on each measurement
  --all              makes a sweep print every point
  --out FILE         writes the run as JSON

"2× floor" is twice the floor's time. "2× torch" is twice as fast as PyTorch.`;

const DEFAULT_PEERS: Record<BackendName, Library[]> = {
  cuda: ['torch', 'torchCompile', 'jax'],
  cpu: ['torch'],
  webgpu: ['tfjs', 'jax-js'],
  wasm: ['tfjs', 'jax-js', 'numpy-ts', 'ml-matrix'],
};

/** On WebGPU a round's wait is long, and the host's time to submit varies from one tenth of a second to the next. */
function defaultSeconds(kind: Arguments['kind'], backend: BackendName): number {
  if (backend === 'webgpu') return kind === 'sweep' ? 0.12 : 0.6;
  return kind === 'sweep' ? 0.04 : 0.2;
}

export interface Arguments {
  kind: BenchmarkRecord['kind'];
  backend: BackendName;
  filter: RegExp;
  peers: Library[];
  peersFile?: string;
  python: string;
  seconds: number;
  all: boolean;
  out?: string;
  /** The command without the paths of this machine. */
  command: string;
}

function oneOf<T extends string>(what: string, choices: readonly T[], value: string): T {
  const choice = choices.find((candidate) => candidate === value);
  if (!choice) throw new Error(`${what} must be one of ${choices.join(', ')}; got "${value}"`);
  return choice;
}

export function readArguments(args: string[]): Arguments | 'help' {
  const text = { type: 'string' } as const;
  const flag = { type: 'boolean' } as const;
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      backend: text,
      filter: text,
      peers: text,
      'peers-file': text,
      python: text,
      seconds: text,
      out: text,
      all: flag,
      help: flag,
    },
  });
  if (values.help) return 'help';

  const kind = oneOf('The command', ['workloads', 'sweep', 'threads'], positionals.join(' ') || 'workloads');
  const backend = oneOf(
    '--backend',
    kind === 'threads' ? (['cpu'] as const) : BACKEND_NAMES,
    values.backend ?? 'cpu',
  );
  const seconds = Number(values.seconds ?? defaultSeconds(kind, backend));
  if (!(seconds > 0 && seconds < Infinity))
    throw new Error(`--seconds must be a positive number; got "${values.seconds}"`);

  const defaultPeers = DEFAULT_PEERS[backend].filter((library) => kind !== 'sweep' || library === 'torch');
  const named =
    values.peers === 'none' ? [] : values.peers?.split(',').map((name) => oneOf('A peer', PEERS, name));
  const repeatable = (['filter', 'peers', 'seconds'] as const).flatMap((name) => {
    const value = values[name];
    return value === undefined
      ? []
      : `--${name} ${/^[\w,.-]+$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`}`;
  });
  return {
    kind,
    backend,
    filter: new RegExp(values.filter ?? ''),
    peers: [...new Set(named ?? defaultPeers)],
    peersFile: values['peers-file'],
    python: values.python ?? 'python3',
    seconds,
    all: values.all ?? false,
    out: values.out,
    command: ['node packages/bench/dist/cli.js', kind, '--backend', backend, ...repeatable].join(' '),
  };
}
