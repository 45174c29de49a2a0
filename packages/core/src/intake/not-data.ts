import { describe, invalidArgument, isThenable, LoglikError } from '../errors.js';

const FORMS = 'a tensor, a typed array, nested arrays, a number or { data, shape }';
const TypedArray = Object.getPrototypeOf(Uint8Array) as Uint8ArrayConstructor;

type Fields = Readonly<Record<string, unknown>>;

function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1);
}

/** What to do about a value that stands where numbers should. */
function remedyFor(value: unknown): string | undefined {
  if (isThenable(value)) return 'await it first';
  if (/^((Shared)?ArrayBuffer|DataView)$/.test(tagOf(value)))
    return 'its bytes have no dtype, so view them first, as new Float32Array(buffer) does';
  if (tagOf(value) === 'GPUBuffer') return 'borrow it with wrap({ buffer, shape, dtype })';
  if (value instanceof TypedArray) return 'it is a Proxy of a typed array, so pass the array itself';
  return undefined;
}

/** Refuses what is no operand, with the remedy for the things that are most often mistaken for one. */
export function refuseOperand(op: string, name: string, value: unknown, data?: unknown): never {
  const refuse = (found: string, remedy: string | undefined): never => {
    throw invalidArgument(op, `${name} must be ${FORMS}, got ${found}${remedy ? `; ${remedy}` : ''}`);
  };
  if (typeof value !== 'object' || value === null || remedyFor(value))
    refuse(describe(value), remedyFor(value));
  const fields = value as Fields;
  if (typeof data === 'function' && 'dataId' in fields) {
    throw invalidArgument(op, `${name} is a TensorFlow.js tensor; call the op through @loglik/tfjs instead`);
  }
  const remedy =
    typeof data === 'function'
      ? "it is another framework's tensor, whose data may be on a GPU, so pass { data: await tensor.data(), shape }"
      : 'buffer' in fields || 'pointer' in fields
        ? 'borrow device memory with wrap()'
        : remedyFor(data);
  return refuse(`an object whose data is ${describe(data)}`, remedy);
}

/** The `data` of a host array. onnxruntime's getter throws when there is none on the host. */
export function dataField(op: string, name: string, fields: Fields): unknown {
  try {
    return fields.data;
  } catch (cause) {
    if (cause instanceof LoglikError) throw cause;
    const { location } = fields;
    const problem =
      typeof location === 'string' && location !== 'none' && !location.startsWith('cpu')
        ? `is on a GPU (${describe(location)}); await its getData() first, or on WebGPU borrow its buffer with wrap()`
        : `cannot be read (${cause instanceof Error ? cause.message : describe(cause)}); if it is on a GPU, download it first`;
    throw new LoglikError('INVALID_ARGUMENT', `the data of ${name} ${problem}`, { op, cause });
  }
}
