// Builds the addon and the kernels into npm/linux-x64, and skips what has not changed.
// LOGLIK_CUDA_ARCHITECTURES=90 builds fewer architectures, for quicker rounds of tuning.
// With cuda in LOGLIK_SKIP it builds nothing.
import { execFile, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { ARCHITECTURES } from '../src/architectures.js';

interface Job {
  readonly source: string;
  readonly output: string;
  readonly compiler: string;
  readonly flags: readonly string[];
}

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

/** The toolkit's headers, which nvcc names in a dry run. */
function findToolkit(): { nvcc: string; include: string } | undefined {
  for (const nvcc of [process.env.NVCC ?? 'nvcc', '/usr/local/cuda/bin/nvcc']) {
    const { stderr } = spawnSync(nvcc, ['--dryrun', '-c', 'kernels/convert.cu'], { encoding: 'utf8' });
    const include = /INCLUDES="-I([^"]+)"/.exec(stderr ?? '')?.[1];
    if (include) return { nvcc, include };
  }
  return undefined;
}

/** The text of a file and of the project's headers that it includes. */
function withHeaders(file: string, seen = new Set<string>()): string {
  if (seen.has(file)) return '';
  seen.add(file);
  const text = readFileSync(file, 'utf8');
  const headers = [...text.matchAll(/^#include "(.+)"/gm)].map(([, name]) => join(dirname(file), name!));
  return text + headers.map((header) => withHeaders(header, seen)).join('');
}

async function run({ source, output, compiler, flags }: Job): Promise<void> {
  const fingerprint = createHash('sha256')
    .update(`${compiler} ${flags}${withHeaders(source)}`)
    .digest('hex');
  const [target, draft, stamp] = [`npm/linux-x64/${output}`, `build/${output}`, `build/${output}.stamp`];
  if (existsSync(target) && existsSync(stamp) && readFileSync(stamp, 'utf8') === fingerprint) return;
  console.log(`@loglik/cuda-node: compiling ${output}`);
  process.stderr.write((await promisify(execFile)(compiler, [source, ...flags, '-o', draft])).stderr);
  renameSync(draft, target);
  writeFileSync(stamp, fingerprint);
}

function addonJob(include: string): Job {
  const require = createRequire(import.meta.url);
  const { include_dir: nodeApi } = require('node-api-headers') as { include_dir: string };
  const includes = [include, nodeApi, dirname(require.resolve('node-addon-api'))].map(
    (folder) => `-isystem${folder}`,
  );
  const defines = ['-DNAPI_VERSION=8', '-DNAPI_CPP_EXCEPTIONS', '-DNODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS'];
  const linking = ['-shared', '-s', '-static-libstdc++', '-Wl,--exclude-libs,ALL,--gc-sections', '-ldl'];
  const flags = [
    '-std=c++17',
    '-O2',
    '-Wall',
    '-fPIC',
    '-fvisibility=hidden',
    ...includes,
    ...defines,
    ...linking,
  ];
  return { source: 'addon/addon.cc', output: 'loglik-cuda.node', compiler: process.env.CXX ?? 'g++', flags };
}

function kernelJobs(nvcc: string): Job[] {
  const architectures = process.env.LOGLIK_CUDA_ARCHITECTURES?.split(',').map(Number) ?? ARCHITECTURES;
  const files = readdirSync('kernels').filter((file) => file.endsWith('.cu'));
  return architectures.flatMap((sm) => {
    const code = sm === ARCHITECTURES.at(-1) ? `compute_${sm}` : `[sm_${sm},compute_${sm}]`;
    const flags = [
      '-std=c++17',
      '-fatbin',
      '--compress-mode=size',
      `-gencode=arch=compute_${sm},code=${code}`,
    ];
    return files.map((file) => ({
      source: `kernels/${file}`,
      output: file.replace(/cu$/, `sm_${sm}.fatbin`),
      compiler: nvcc,
      flags,
    }));
  });
}

const toolkit = process.platform === 'linux' && process.arch === 'x64' ? findToolkit() : undefined;
if (process.env.LOGLIK_SKIP?.split(',').includes('cuda')) {
  console.warn('@loglik/cuda-node: LEFT OUT the addon and kernels, as LOGLIK_SKIP asks.');
} else if (toolkit) {
  mkdirSync('build', { recursive: true });
  const queue = [addonJob(toolkit.include), ...kernelJobs(toolkit.nvcc)];
  const drain = async (): Promise<void> => {
    for (let job = queue.shift(); job; job = queue.shift()) await run(job);
  };
  await Promise.all(Array.from({ length: availableParallelism() }, drain));
} else {
  const reason = 'they need linux-x64 and the nvcc of CUDA 13, on PATH or in NVCC';
  if (/\b(nvcc|cuda)\b/.test(process.env.LOGLIK_REQUIRE ?? ''))
    throw new Error(`Cannot build the CUDA kernels: ${reason}.`);
  console.warn(`@loglik/cuda-node: LEFT OUT the addon and kernels: ${reason}.`);
}
