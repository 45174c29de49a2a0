import { BYTES_PER_ELEMENT, type Dtype, isComplex, isHalf, isInteger } from '../dtype.js';
import { describe, LoglikError } from '../errors.js';
import { checkAttached, kindOf, privateView, stores } from '../intake/typed-array.js';
import { type Options, readDtype, readOptions } from '../options.js';
import { formatShape, readShape, sizeOf } from '../shape.js';
import { borrow, upload } from './host-memory.js';
import type { OpCall } from './op-call.js';
import type { Source } from './source.js';
import { newStorage } from './storage.js';
import type { DeviceTensor } from './tensor.js';

const TENSOR_OPTIONS = ['shape', 'dtype'];

/** Below this many elements, a launch costs more than a loop on the host. */
const LEAST_CONVERTED_ON_DEVICE = 4096;

/** JavaScript is slow at 16-bit floats. Other conversions are built into it, and those to integers are checked there. */
function convertsOnDevice<M>({ runtime }: OpCall<M>, { size }: Source<M>, from: Dtype, to: Dtype): boolean {
  const { driver, kernels } = runtime;
  if (size < LEAST_CONVERTED_ON_DEVICE || from === to || isInteger(from) || isInteger(to)) return false;
  const fits =
    driver.dtypes.includes(from) && size * BYTES_PER_ELEMENT[from] <= driver.info.maxTensorBytes / 4;
  return (isHalf(from) || isHalf(to)) && fits && kernels.convert !== undefined;
}

export function copyToTensor<M>(call: OpCall<M>, values: unknown, given: unknown): DeviceTensor<M> {
  const { op, runtime } = call;
  const options = readOptions(op, given, TENSOR_OPTIONS);
  const wanted = {
    shape: options.shape === undefined ? undefined : readShape(op, 'shape', options.shape),
    dtype: options.dtype === undefined ? undefined : readDtype(op, 'dtype', options.dtype),
    takesBooleans: true,
  };
  const source = call.take('values', values, wanted);
  const { size } = source;
  const shape = wanted.shape ?? source.shape;
  const dtype = wanted.dtype ?? source.dtype ?? runtime.defaultDtype;
  if (sizeOf(shape) !== size) {
    const unit = isComplex(dtype) ? '(re, im) pairs' : 'elements';
    call.refuse(`shape ${formatShape(shape)} needs ${sizeOf(shape)} ${unit}, but values has ${size}`);
  }
  if (source.dtype && isComplex(source.dtype) && !isComplex(dtype)) {
    call.refuse(`values is ${source.dtype}, and ${dtype} would drop its imaginary parts`);
  }
  runtime.checkDtype(op, 'values', dtype);
  const stored = source.dtype ?? 'float64';
  const isOnDevice = source.handle !== null || convertsOnDevice(call, source, stored, dtype);
  const from = isOnDevice ? { memory: call.input(source, stored), dtype: stored } : null;
  const { tensor, memory } = call.output('values', undefined, shape, dtype);
  if (size === 0) return tensor;
  if (from) call.run('convert', { size, from, to: { memory, dtype } });
  else if (source.data) upload(runtime.driver, memory, call.hostData(source, dtype));
  return tensor;
}

export function emptyTensor<M>(call: OpCall<M>, givenShape: unknown, givenDtype: unknown): DeviceTensor<M> {
  const shape = readShape(call.op, 'shape', givenShape);
  const dtype = readDtype(call.op, 'dtype', givenDtype);
  call.runtime.checkDtype(call.op, 'dtype', dtype);
  return call.output('the tensor', undefined, shape, dtype).tensor;
}

function unsupportedWrap<M>({ op, runtime: { driver } }: OpCall<M>, key: string): LoglikError {
  const wrappable = driver.handOff?.property ?? (driver.borrow && 'data');
  const remedy = wrappable
    ? `it wraps { ${wrappable}, shape, dtype }, and tensor() copies`
    : 'its kernels reach no memory but their own, so copy with tensor() instead';
  const message = `${driver.name} (${driver.info.engine}) cannot wrap ${key}; ${remedy}`;
  return new LoglikError('UNSUPPORTED', message, { op });
}

function wrapHost<M>(call: OpCall<M>, source: Options): DeviceTensor<M> {
  const { op, runtime } = call;
  if (!runtime.driver.borrow) throw unsupportedWrap(call, 'data');
  const kind = kindOf(source.data);
  if (!kind) return call.refuse(`data must be a typed array, got ${describe(source.data)}`);
  const data = privateView(op, 'data', source.data, kind);
  const { byteLength } = data;
  const dtype: Dtype = source.dtype === undefined ? kind.dtype : readDtype(op, 'dtype', source.dtype);
  if (!stores(kind, dtype)) call.refuse(`data does not store ${dtype}, so it needs a copy; use tensor()`);
  const shape = readShape(op, 'shape', source.shape ?? [Math.floor(byteLength / BYTES_PER_ELEMENT[dtype])]);
  const bytes = sizeOf(shape) * BYTES_PER_ELEMENT[dtype];
  if (bytes !== byteLength) {
    call.refuse(`${dtype} ${formatShape(shape)} needs data of ${bytes} bytes, got ${byteLength}`);
  }
  if (bytes > 0) checkAttached(op, 'data', data);
  runtime.checkOpen(op);
  call.checkBytes('data', bytes);
  if (bytes === 0) return call.output('data', undefined, shape, dtype).tensor;
  return runtime.open(borrow(runtime.driver, data), shape, dtype);
}

const WRAP_FIELDS = ['data', 'buffer', 'pointer', 'shape', 'dtype'];

export function wrapTensor<M>(call: OpCall<M>, given: unknown): DeviceTensor<M> {
  const { op, runtime } = call;
  const source = readOptions(op, given, WRAP_FIELDS, 'source');
  const keys = ['data', 'buffer', 'pointer'].filter((key) => source[key] !== undefined);
  const [key] = keys;
  if (key === undefined || keys.length > 1)
    return call.refuse('source must have one of data, buffer and pointer');
  if (key === 'data') return wrapHost(call, source);
  const { handOff } = runtime.driver;
  if (handOff?.property !== key) throw unsupportedWrap(call, key);
  const shape = readShape(op, 'shape', source.shape);
  const dtype = readDtype(op, 'dtype', source.dtype);
  const bytes = sizeOf(shape) * BYTES_PER_ELEMENT[dtype];
  runtime.checkOpen(op);
  runtime.checkDtype(op, 'dtype', dtype);
  call.checkBytes(key, bytes);
  return runtime.open(newStorage(handOff.wrap(source[key], bytes, dtype), bytes, null, null), shape, dtype);
}
