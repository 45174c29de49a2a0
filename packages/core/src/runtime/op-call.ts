import type { TypedArray } from '../api/operand.js';
import type { Dtype } from '../dtype.js';
import { describe, invalidArgument, LoglikError, TENSOR_BRAND } from '../errors.js';
import { convertHost } from '../intake/convert-host.js';
import { readHost, type Wanted } from '../intake/host.js';
import type { HostSource, Intake } from '../intake/source.js';
import { type ArrayType, checkAttached } from '../intake/typed-array.js';
import type {
  AllPlans,
  AnyKernelName,
  Fault,
  FaultSlot,
  FusedKernels,
  Kernel,
  Scratch,
} from '../plans/index.js';
import { formatShape, sameShape, type Shape } from '../shape.js';
import { dataError, type Explain, type Ticket } from './faults.js';
import { borrow, upload } from './host-memory.js';
import type { Block } from './idle-blocks.js';
import type { Runtime } from './runtime.js';
import type { Source } from './source.js';
import type { Handle, Storage } from './storage.js';
import { DeviceTensor, proxyError } from './tensor.js';

type FusedPlan<M, K extends keyof FusedKernels<M>> = Parameters<Required<FusedKernels<M>>[K]>[0];

/** A call's uses form a chain, which costs a small call less than an array that grows. */
interface Use<M> {
  readonly name: string;
  readonly storage: Storage<M>;
  readonly previous: Use<M> | null;
}

export interface Output<M> extends Use<M> {
  readonly previous: Output<M> | null;
  readonly tensor: DeviceTensor<M>;
  readonly memory: M;
  /** Made by this call, rather than passed as `out`. */
  readonly fresh: boolean;
  /** Stays readable when the call meets bad data, because it says where. */
  diagnostic: boolean;
}

/**
 * One call of an op. It goes in three steps: `take` every operand, which may run the caller's getters; then get
 * `input` memory and after it `output` memory, which runs none; then `run` kernels.
 */
export class OpCall<M> implements Intake {
  readonly runtime: Runtime<M>;
  readonly op: string;
  #lastInput: Use<M> | null = null;
  #lastOutput: Output<M> | null = null;
  #blocks: Block<M>[] | null = null;
  #staged: TypedArray[] | null = null;
  #parents: Ticket[] | null = null;
  #check: Ticket['check'] = null;
  #explain: Explain | null = null;
  #slot: FaultSlot<M> | null = null;
  #ran = false;

  constructor(runtime: Runtime<M>, op: string) {
    this.runtime = runtime;
    this.op = op;
  }

  refuse(message: string): never {
    throw invalidArgument(this.op, message);
  }

  checkBytes(name: string, bytes: number): void {
    this.runtime.checkBytes(this.op, name, bytes);
  }

  stage(type: ArrayType, length: number): TypedArray {
    const array = this.runtime.staging.take(this.op, type, length);
    (this.#staged ??= []).push(array);
    return array;
  }

  take(name: string, value: unknown, wanted?: Wanted): Source<M> {
    const handle = this.#handleOf(name, value);
    if (!handle) return readHost(this, name, value, wanted);
    return { name, shape: handle.shape, size: handle.size, dtype: handle.dtype, handle, data: null };
  }

  /** The operand on the device as `dtype`. Host data is borrowed where the driver can, and uploaded otherwise. */
  input(source: Source<M>, dtype: Dtype, mayStayOnHost = false): M {
    const { name, size } = source;
    const { runtime, op } = this;
    if (source.handle) {
      const { handle } = source;
      runtime.checkUsable(op, name, handle);
      const { storage } = handle;
      const { ticket } = storage;
      this.#lastInput = { name, storage, previous: this.#lastInput };
      if (ticket && (!ticket.settled || ticket.failure) && !this.#parents?.includes(ticket)) {
        (this.#parents ??= []).push(ticket);
      }
      return storage.memory;
    }
    runtime.checkOpen(op);
    if (size === 0) return this.scratch(0);
    const data = this.hostData(source, dtype);
    const onHost = mayStayOnHost && runtime.driver.leaveOnHost?.(data);
    if (onHost) return onHost;
    this.checkBytes(name, data.byteLength);
    if (!runtime.driver.borrow) {
      const memory = this.scratch(data.byteLength);
      upload(runtime.driver, memory, data);
      return memory;
    }
    const storage = borrow(runtime.driver, data);
    this.#lastInput = { name, storage, previous: this.#lastInput };
    return storage.memory;
  }

  /** A host operand as it is stored in `dtype`. It must not be empty. */
  hostData({ name, data, dtype: from }: HostSource, dtype: Dtype): TypedArray {
    checkAttached(this.op, name, data);
    return convertHost(this.op, name, data, from, dtype);
  }

  /** A result: `given`, if the caller passed one. It may be the very input that `inPlaceOf` names. */
  output(name: string, given: unknown, shape: Shape, dtype: Dtype, inPlaceOf?: string): Output<M> {
    this.runtime.checkOpen(this.op);
    const fresh = given === undefined || given === null;
    const tensor = fresh ? this.runtime.allocate(this.op, name, shape, dtype) : (given as DeviceTensor<M>);
    const handle = DeviceTensor.handleOf<M>(tensor);
    if (!fresh) this.#checkGiven(name, given, handle, shape, dtype);
    const { storage } = handle!;
    const previous = this.#lastOutput;
    let { memory } = storage;
    if (!fresh) {
      memory = this.#checkOverlap(name, storage, this.#lastInput, inPlaceOf) ?? memory;
      this.#checkOverlap(name, storage, previous);
    }
    return (this.#lastOutput = { name, storage, previous, tensor, memory, fresh, diagnostic: false });
  }

  readonly scratch = (bytes: number): M => {
    this.checkBytes('a workspace', bytes);
    const block = this.runtime.pool.take(bytes);
    (this.#blocks ??= []).push(block);
    return block.memory;
  };

  /** Makes the next kernel's faults the call's errors, and gives the slot for its plan. */
  expectFaults(explain: Explain): FaultSlot<M> | null {
    this.#explain = explain;
    const slot = (this.#slot ??= this.runtime.faults?.slot() ?? null);
    if (slot) this.#check = { offset: slot.offset, op: this.op, explain };
    return slot;
  }

  canFuse(name: keyof FusedKernels<M>): boolean {
    return this.runtime.driver.fused?.[name] !== undefined;
  }

  /** For a name that `canFuse`. Gives `false` if the driver leaves this plan to be composed. */
  runFused<K extends keyof FusedKernels<M>>(name: K, plan: FusedPlan<M, K>): boolean {
    this.#ran = true;
    const fused = this.runtime.driver.fused as Record<
      K,
      (plan: FusedPlan<M, K>, scratch: Scratch<M>) => boolean | Fault
    >;
    const outcome = fused[name](plan, this.scratch);
    if (typeof outcome !== 'object') return outcome;
    if (this.#explain) throw dataError(this.op, outcome, this.#explain);
    return true;
  }

  /** Refuses the call if the driver lacks that kernel. */
  need<K extends AnyKernelName>(name: K): Kernel<M, K> {
    const kernel = this.runtime.kernels[name] as Kernel<M, K> | undefined;
    if (kernel) return kernel;
    throw new LoglikError('UNSUPPORTED', `${this.runtime.driver.name} has no ${name} kernel`, {
      op: this.op,
    });
  }

  run<K extends AnyKernelName>(name: K, plan: AllPlans<M>[K]): void {
    const kernel = this.need(name);
    const explain = this.#explain;
    this.#explain = null;
    this.#ran = true;
    const fault = kernel(plan, this.scratch);
    if (fault && explain) throw dataError(this.op, fault, explain);
  }

  /** For a kernel in a loop: the scratch memory that it takes goes back to the pool when it returns. */
  runAlone<K extends AnyKernelName>(name: K, plan: AllPlans<M>[K]): void {
    const held = this.#blocks?.length ?? 0;
    this.run(name, plan);
    // Memory that a driver frees must not be in commands that it has yet to submit.
    this.runtime.driver.flush?.();
    for (const block of this.#blocks?.splice(held) ?? []) this.runtime.pool.release(block);
  }

  succeed(): void {
    this.#finish();
    const { faults } = this.runtime;
    if (!faults) return;
    const ticket = faults.ticket(this.#parents, this.#check);
    for (let output = this.#lastOutput; output; output = output.previous) {
      output.storage.ticket = output.diagnostic ? faults.ticket(this.#parents, null) : ticket;
    }
  }

  fail(error: unknown): unknown {
    try {
      this.#finish();
    } catch {
      // The first error is the cause.
    }
    for (let output = this.#lastOutput; output; output = output.previous) {
      if (output.fresh) output.tensor.dispose();
    }
    return this.runtime.annotate(this.op, error);
  }

  #finish(): void {
    const blocks = this.#blocks;
    const staged = this.#staged;
    const ran = this.#ran;
    this.#blocks = this.#staged = null;
    this.#ran = false;
    try {
      if (ran) this.runtime.driver.flush?.();
    } finally {
      if (blocks) for (const block of blocks) this.runtime.pool.release(block);
      if (staged) for (const array of staged) this.runtime.staging.release(array);
    }
  }

  #handleOf(name: string, value: unknown): Handle<M> | undefined {
    const handle = DeviceTensor.handleOf<M>(value);
    if (handle?.runtime === this.runtime) {
      this.runtime.checkUsable(this.op, name, handle);
      return handle;
    }
    if (!handle && value instanceof DeviceTensor) throw proxyError(this.op, name);
    if (handle || (typeof value === 'object' && value !== null && TENSOR_BRAND in value)) {
      this.refuse(`${name} is a tensor of another backend; read() it there, and pass the data`);
    }
    return undefined;
  }

  #checkGiven(name: string, given: unknown, handle: Handle<M> | undefined, shape: Shape, dtype: Dtype): void {
    if (handle?.runtime !== this.runtime) {
      if (!handle && given instanceof DeviceTensor) throw proxyError(this.op, name);
      const found = handle ? 'a tensor of another backend' : describe(given);
      this.refuse(`${name} must be a tensor of this backend, as empty() makes, got ${found}`);
    }
    this.runtime.checkUsable(this.op, name, handle);
    if (handle.dtype !== dtype || !sameShape(handle.shape, shape)) {
      this.refuse(
        `${name} must be ${dtype} ${formatShape(shape)}, got ${handle.dtype} ${formatShape(handle.shape)}`,
      );
    }
  }

  /** Checks a use and those before it. Gives an input's own memory when in place, so that a kernel can tell by identity. */
  #checkOverlap(name: string, storage: Storage<M>, use: Use<M> | null, inPlaceOf?: string): M | undefined {
    if (!use) return undefined;
    const earlier = this.#checkOverlap(name, storage, use.previous, inPlaceOf);
    const other = use.storage;
    let distance: number | undefined = other === storage ? 0 : undefined;
    if (!other.block || !storage.block)
      distance ??= this.runtime.driver.distance?.(storage.memory, other.memory);
    if (distance === undefined || !storage.bytes || !other.bytes) return earlier;
    if (distance >= storage.bytes || -distance >= other.bytes) return earlier;
    if (use.name === inPlaceOf && distance === 0 && other.bytes === storage.bytes) return other.memory;
    this.refuse(`${name} overlaps ${use.name}; only a loss's gradient may replace its input`);
  }
}
