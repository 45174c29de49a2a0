import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Backend } from '@loglik/core';
import { OWN_LACKS } from '../lacks.js';
import type { BackendFactory, Variant } from '../run.js';

type Exports = Record<string, unknown>;

interface OwnBackend {
  folder: string;
  factory: string;
  options?: object;
}

type OwnName = keyof typeof OWN_LACKS;

const OWN_BACKENDS: Readonly<Record<OwnName, OwnBackend>> = {
  cpu: { folder: 'cpu', factory: 'createCpu', options: { engine: 'native' } },
  wasm: { folder: 'cpu', factory: 'createCpu', options: { engine: 'wasm' } },
  webgpu: { folder: 'webgpu', factory: 'createWebGpu' },
  cuda: { folder: 'cuda-node', factory: 'createCuda' },
};

export interface Target {
  factory: BackendFactory;
  variants(): Promise<Variant[]>;
  mayLack?: readonly string[];
}

async function load(file: string): Promise<Exports> {
  const namespace = (await import(pathToFileURL(file).href)) as Exports;
  return typeof namespace.default === 'object' ? { ...namespace, ...namespace.default } : namespace;
}

/** Looks from the working directory, then beside this package. */
function findPackage(folder: string, entry: string): string {
  const specifier = `@loglik/${folder}${entry}`;
  const sibling = fileURLToPath(new URL(`../../${folder}/package.json`, import.meta.url));
  for (const from of [resolve('package.json'), sibling]) {
    try {
      return createRequire(from).resolve(specifier);
    } catch {
      // The next place may have it.
    }
  }
  throw new Error(`cannot find ${specifier}; install or build @loglik/${folder}`);
}

function variantsOf({ variants }: Exports, name: string): Variant[] {
  if (Array.isArray(variants)) return variants as Variant[];
  throw new Error(`${name} must export variants, an array of { name, create }`);
}

/** One of loglik's backends by name, or a module whose default export is a factory. */
export async function loadTarget(name: string): Promise<Target> {
  if (Object.hasOwn(OWN_BACKENDS, name)) {
    const { folder, factory, options } = OWN_BACKENDS[name as OwnName];
    const create = (await load(findPackage(folder, '')))[factory] as (options?: object) => Promise<Backend>;
    return {
      factory: () => create(options),
      mayLack: OWN_LACKS[name as OwnName],
      async variants() {
        const all = variantsOf(await load(findPackage(folder, '/variants')), name);
        return name === 'wasm' ? all.filter((variant) => variant.name.includes('wasm')) : all;
      },
    };
  }
  if (!existsSync(name)) {
    throw new Error(
      `the backend must be ${Object.keys(OWN_BACKENDS).join(', ')} or a module's path, got ${name}`,
    );
  }
  const exports = await load(resolve(name));
  const named = Object.keys(exports).filter((key) => key.startsWith('create'));
  const factory =
    typeof exports.default === 'function' || named.length !== 1 ? exports.default : exports[named[0]!];
  if (typeof factory !== 'function') {
    throw new Error(`${name} must export a factory: as its default, or as its one export named create…`);
  }
  return { factory: factory as BackendFactory, variants: async () => variantsOf(exports, name) };
}
