import type { Driver } from '../driver.js';
import type { Dtype } from '../dtype.js';
import { LoglikError } from '../errors.js';
import type { Method, OpDefinition } from '../ops/definition.js';
import { OPS } from '../ops/index.js';
import { choiceOption, readOptions } from '../options.js';
import { copyToTensor, emptyTensor, wrapTensor } from '../runtime/make-tensor.js';
import { OpCall } from '../runtime/op-call.js';
import { Runtime } from '../runtime/runtime.js';
import { DISPOSE } from '../runtime/tensor.js';
import type { Backend, BackendOptions, MemoryUsage } from './backend.js';
import { kernelTable } from './kernel-table.js';

/** A private copy of a factory's options. Refuses unknown keys, and checks `defaultDtype`. */
export function readFactoryOptions<O extends BackendOptions>(
  factoryName: string,
  options: O | undefined,
  backendKeys: readonly string[],
): O {
  const copy = readOptions(factoryName, options, ['defaultDtype', ...backendKeys]);
  choiceOption(factoryName, 'defaultDtype', copy.defaultDtype, ['float64', 'float32']);
  return copy as unknown as O;
}

function bind<M>(runtime: Runtime<M>, op: string, method: Method): (...args: unknown[]) => unknown {
  return (a, b, c, d, e) => {
    runtime.checkOpen(op);
    const call = new OpCall(runtime, op);
    try {
      const result = method(call, a, b, c, d, e);
      call.succeed();
      return result;
    } catch (error) {
      throw call.fail(error);
    }
  };
}

/** Builds the public backend on a driver. `H` is what `driver.handOff` adds to its tensors. */
export function createBackend<M, H = unknown>(driver: Driver<M>, options: BackendOptions = {}): Backend<H> {
  const { defaultDtype = driver.defaultDtype } = options;
  if (!driver.dtypes.includes(defaultDtype)) {
    driver.dispose();
    throw new LoglikError('UNSUPPORTED', `defaultDtype is ${defaultDtype}, which ${driver.name} lacks`);
  }
  const runtime = new Runtime(driver, kernelTable(driver), defaultDtype);
  const definitions = new Map<unknown, OpDefinition>(Object.entries(OPS));
  const dispose = (): void => runtime.dispose();
  const backend = {
    name: driver.name,
    info: Object.freeze({ ...driver.info, extensions: Object.freeze([...(driver.extensions ?? [])]) }),
    supports(op: string, dtype: Dtype): boolean {
      const definition = definitions.get(op);
      if (!definition?.dtypes.includes(dtype) || !driver.dtypes.includes(dtype)) return false;
      if (definition.extensions?.some((extension) => !driver.extensions?.includes(extension))) return false;
      return definition.kernels.every((kernel) => runtime.kernels[kernel] !== undefined);
    },
    tensor: bind(runtime, 'tensor', copyToTensor),
    empty: bind(runtime, 'empty', emptyTensor),
    wrap: bind(runtime, 'wrap', wrapTensor),
    scope<T>(fn: () => T): T {
      runtime.checkOpen('scope');
      return runtime.scopes.run(fn);
    },
    sync: (): Promise<void> => runtime.sync(),
    memory(): MemoryUsage {
      const { usedBytes, idleBytes } = runtime.pool;
      return { tensors: runtime.tensors, usedBytes, reservedBytes: usedBytes + idleBytes };
    },
    dispose,
    [DISPOSE]: dispose,
    ...Object.fromEntries(Object.entries(OPS).map(([op, { method }]) => [op, bind(runtime, op, method)])),
  };
  // The ops check their arguments at run time; their static types are declared beside them.
  return backend as unknown as Backend<H>;
}
