import { parseArgs } from 'node:util';
import { type Library, NODE_LIBRARIES, PYTHON_LIBRARIES } from './peers/protocol.js';
import type { BenchmarkRecord } from './record.js';
import { BACKEND_NAMES, type BackendName } from './workload.js';

const PEERS = [...PYTHON_LIBRARIES, ...NODE_LIBRARIES].filter((library) => library !== 'platform');

export const USAGE = `Times loglik beside the machine's floor and its peers.

usage: node packages/bench/dist/cli.js [COMMAND] [options]

  workloads          the main workloads, with each peer's results checked against loglik's (default)
  sweep              many class counts, matrix sizes and batches; prints the cliffs and the points behind a peer
  threads            cpu or wasm, from one thread to all
  against FOLDER     this build beside the one in a checkout or an install; fails if a workload is over 3% slower
  fits               whole fits of @loglik/models, beside statsmodels, scikit-learn and JavaScript libraries
  compile            fills the caches of torch.compile and JAX for the main workloads, and times nothing

  --backend NAME     ${BACKEND_NAMES.join(', ')} (default: cpu)
  --filter PATTERN   only workloads whose name or heading matches this regular expression
  --workload NAME    this one in place of the list, such as 'nllLoss:mean [1000000,13] float32'; may be repeated
  --peers LIST       none, or some of ${PEERS.join(',')}
  --peers-file FILE  keeps the peers' times, and reuses them on the same machine
  --python PROGRAM   a Python with the peers (default: python3)
  --seconds NUMBER   the time spent on each measurement
  --all              makes a sweep print every point
  --out FILE         writes the run as JSON
  --commit HASH      the commit that the record names, where there is no git checkout to tell

"2× floor" is twice the floor's time. "2× torch" is twice as fast as PyTorch.`;

const DEFAULT_PEERS: Record<BackendName, Library[]> = {
  cuda: ['torch', 'torchCompile', 'jax'],
  cpu: ['torch', 'torchCompile', 'jax'],
  webgpu: ['tfjs', 'jax-js'],
  wasm: ['tfjs', 'jax-js', 'numpy-ts', 'ml-matrix'],
};

/** On WebGPU a round's wait is long, and the host's time to submit varies from one tenth of a second to the next. */
function defaultSeconds(kind: Arguments['kind'], backend: BackendName): number {
  if (kind === 'fits') return 1;
  if (backend === 'webgpu') return kind === 'sweep' ? 0.12 : 0.3;
  return kind === 'sweep' ? 0.04 : 0.2;
}

export interface Arguments {
  kind: BenchmarkRecord['kind'] | 'compile' | 'fits';
  /** The folder of the build that `against` compares with. */
  otherBuild?: string;
  backend: BackendName;
  filter: RegExp;
  /** Names of workloads that replace the command's own. */
  named: string[];
  peers: Library[];
  peersFile?: string;
  python: string;
  seconds: number;
  all: boolean;
  out?: string;
  commit?: string;
  /** The command without the paths of this machine. */
  command: string;
}

function oneOf<T extends string>(what: string, choices: readonly T[], value: string): T {
  const choice = choices.find((candidate) => candidate === value);
  if (!choice) throw new Error(`${what} must be one of ${choices.join(', ')}; got "${value}"`);
  return choice;
}

const quoted = (value: string): string =>
  /^[\w,.-]+$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`;

export function readArguments(args: string[]): Arguments | 'help' {
  const text = { type: 'string' } as const;
  const flag = { type: 'boolean' } as const;
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      backend: text,
      filter: text,
      workload: { ...text, multiple: true },
      commit: text,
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

  const [command = 'workloads', ...folders] = positionals;
  const kind = oneOf('The command', ['workloads', 'sweep', 'threads', 'against', 'fits', 'compile'], command);
  if (folders.length !== (kind === 'against' ? 1 : 0))
    throw new Error(
      kind === 'against'
        ? 'against takes one folder, which holds the other build'
        : `${kind} takes only options; got "${folders[0]}"`,
    );
  if (values.commit !== undefined && !/^[\da-f]{7,40}(-dirty)?$/.test(values.commit))
    throw new Error(`--commit must be a commit's hash; got "${values.commit}"`);
  const backend = oneOf(
    '--backend',
    kind === 'threads' ? (['cpu', 'wasm'] as const) : BACKEND_NAMES,
    values.backend ?? 'cpu',
  );
  const seconds = Number(values.seconds ?? defaultSeconds(kind, backend));
  if (!(seconds > 0 && seconds < Infinity))
    throw new Error(`--seconds must be a positive number; got "${values.seconds}"`);

  const peers =
    values.peers === 'none' ? [] : values.peers?.split(',').map((name) => oneOf('A peer', PEERS, name));
  const repeatable = (['filter', 'workload', 'peers', 'seconds'] as const).flatMap((name) =>
    [values[name] ?? []].flat().map((value) => `--${name} ${quoted(value)}`),
  );
  return {
    kind,
    otherBuild: folders[0],
    backend,
    filter: new RegExp(values.filter ?? ''),
    named: values.workload ?? [],
    peers: [...new Set(peers ?? DEFAULT_PEERS[backend])],
    peersFile: values['peers-file'],
    python: values.python ?? 'python3',
    seconds,
    all: values.all ?? false,
    out: values.out,
    commit: values.commit,
    command: [
      'node packages/bench/dist/cli.js',
      kind,
      ...folders.map(() => 'FOLDER'),
      '--backend',
      backend,
      ...repeatable,
    ].join(' '),
  };
}
