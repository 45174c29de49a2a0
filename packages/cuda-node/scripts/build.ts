// Builds the addon and the kernels into npm/linux-x64: `build.ts [loglik-cuda|nll-loss|...]...` builds only those.
// LOGLIK_CUDA_ARCHITECTURES=90 builds fewer architectures, for quicker rounds of tuning.
// LOGLIK_CUDA_CARDS=all adds machine code for Turing and Blackwell, as a package needs.
// With cuda in LOGLIK_SKIP it builds nothing.
import './generate.js';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isCudaRequired } from '../../../scripts/lib/build.js';
import { buildProject, nodeApiIncludes } from '../../../scripts/lib/cmake.js';
import { findCompiler, findCudaToolkit } from '../../../scripts/lib/compilers.js';
import { listIn } from '../../../scripts/lib/process.js';
import { ARCHITECTURES } from '../src/architectures.js';

const folder = fileURLToPath(new URL('..', import.meta.url));
const destination = join(folder, 'npm/linux-x64');

/** The machine code made from each architecture's PTX. sm_80's also runs on the rest of Ampere, and on Ada. */
const CARDS =
  process.env.LOGLIK_CUDA_CARDS === 'all'
    ? { CARDS_75: [75], CARDS_80: [80], CARDS_90: [90, 100, 120] }
    : { CARDS_75: [], CARDS_80: [80], CARDS_90: [90] };

function chosenArchitectures(): readonly number[] {
  const chosen = listIn('LOGLIK_CUDA_ARCHITECTURES').map(Number);
  if (!chosen.every((sm) => ARCHITECTURES.some((known) => known === sm)))
    throw new Error(`LOGLIK_CUDA_ARCHITECTURES must be a list of ${ARCHITECTURES.join(', ')}.`);
  return chosen.length > 0 ? chosen : ARCHITECTURES;
}

function build(nvcc: string, include: string): void {
  const toolchain = { CMAKE_CXX_COMPILER: findCompiler('native') ?? 'g++' };
  const settings = {
    NVCC: nvcc,
    CUDA_INCLUDES: include,
    NODE_API_INCLUDES: nodeApiIncludes(folder),
    ARCHITECTURES,
    ...CARDS,
    CHOSEN_ARCHITECTURES: chosenArchitectures(),
  };
  const project = { folder, name: 'linux-x64', toolchain, settings, destination };
  const installed = buildProject(project, process.argv.slice(2));
  // What an earlier build left may take other arguments.
  for (const file of readdirSync(destination).map((name) => join(destination, name)))
    if (file.endsWith('.fatbin') && !installed.includes(file)) rmSync(file);
}

const toolkit = findCudaToolkit();
if (listIn('LOGLIK_SKIP').includes('cuda')) {
  console.warn('@loglik/cuda-node: LEFT OUT the addon and kernels, as LOGLIK_SKIP asks.');
} else if (toolkit) {
  build(toolkit.nvcc, toolkit.include);
} else {
  const reason = 'they need linux-x64 and the nvcc of CUDA 13, on PATH or in NVCC';
  if (isCudaRequired()) throw new Error(`Cannot build the CUDA kernels: ${reason}.`);
  console.warn(`@loglik/cuda-node: LEFT OUT the addon and kernels: ${reason}.`);
}
