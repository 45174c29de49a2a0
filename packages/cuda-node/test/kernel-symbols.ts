import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export interface KernelSymbol {
  /** Its source file, with no folder and no extension. */
  readonly file: string;
  readonly maxThreads: number;
}

const KERNELS = fileURLToPath(new URL('../kernels', import.meta.url));
const SYSTEM_HEADERS = ['cstdint', 'type_traits', 'cuda_fp16.h', 'cuda_bf16.h'];
const DEFINITION = /__launch_bounds__\(([\w *]+),[^;{]*?(\w+)\(const __grid_constant__/g;

/** Every kernel that the sources define. Their macros are expanded by the C preprocessor, so this needs no nvcc. */
export function readKernelSymbols(): Map<string, KernelSymbol> {
  const emptyHeaders = mkdtempSync(join(tmpdir(), 'loglik-'));
  const symbols = new Map<string, KernelSymbol>();
  try {
    for (const header of SYSTEM_HEADERS) writeFileSync(join(emptyHeaders, header), '');
    for (const path of readdirSync(KERNELS, { recursive: true, encoding: 'utf8' })) {
      if (!path.endsWith('.cu')) continue;
      const flags = ['-E', '-P', '-x', 'c++', '-nostdinc', '-I', emptyHeaders, join(KERNELS, path)];
      const source = execFileSync('c++', flags, { encoding: 'utf8' });
      const valueOf = (term: string) =>
        Number(term) || Number(new RegExp(`\\b${term} = (\\d+)`).exec(source)![1]);
      for (const [, threads, symbol] of source.matchAll(DEFINITION)) {
        const maxThreads = threads!.split(' * ').reduce((product, term) => product * valueOf(term), 1);
        symbols.set(symbol!, { file: basename(path, '.cu'), maxThreads });
      }
    }
  } finally {
    rmSync(emptyHeaders, { recursive: true });
  }
  return symbols;
}
