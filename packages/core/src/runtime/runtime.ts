import type { Driver } from '../driver.js';
import { BYTES_PER_ELEMENT, type Dtype } from '../dtype.js';
import { LoglikError } from '../errors.js';
import { Staging } from '../intake/staging.js';
import { checkAttached } from '../intake/typed-array.js';
import type { AnyKernelName, Kernel } from '../plans/index.js';
import { type Shape, sizeOf } from '../shape.js';
import { FaultLog } from './faults.js';
import { Pool } from './pool.js';
import { Scopes } from './scope.js';
import { type Handle, newStorage, type Storage, type TensorOwner } from './storage.js';
import { DeviceTensor, tensorClass } from './tensor.js';

/** The kernels that ops may run. */
export type KernelTable<M> = { [K in AnyKernelName]?: Kernel<M, K> };

/** One backend's state: its memory, its tensors' lifetimes and its data errors. */
export class Runtime<M> implements TensorOwner<M> {
  readonly driver: Driver<M>;
  readonly kernels: KernelTable<M>;
  readonly staging = new Staging();
  readonly defaultDtype: 'float32' | 'float64';
  readonly pool: Pool<M>;
  /** `null` where kernels finish within the call. */
  readonly faults: FaultLog<M> | null;
  readonly scopes = new Scopes<M>((tensor) => this.#watch(tensor));
  tensors = 0;
  disposed = false;
  lastRead: Promise<unknown> = Promise.resolve();
  readonly #Tensor: typeof DeviceTensor<M>;
  readonly #finalizer = new FinalizationRegistry<Handle<M>>((handle) => {
    if (!handle.storage.handedOff) this.release(handle);
  });

  constructor(driver: Driver<M>, kernels: KernelTable<M>, defaultDtype: 'float32' | 'float64') {
    this.driver = driver;
    this.kernels = kernels;
    this.defaultDtype = defaultDtype;
    this.pool = new Pool(driver);
    this.faults = driver.faultFormat ? new FaultLog(driver, driver.faultFormat) : null;
    this.#Tensor = tensorClass(driver);
  }

  checkOpen(op: string): void {
    if (this.disposed) throw new LoglikError('DISPOSED', 'the backend has been disposed', { op });
  }

  checkUsable(op: string, name: string, { disposed, storage }: Handle<M>): void {
    this.checkOpen(op);
    if (disposed) throw new LoglikError('DISPOSED', `${name} has been disposed`, { op });
    if (storage.view) checkAttached(op, name, storage.view);
  }

  checkDtype(op: string, name: string, dtype: Dtype): void {
    if (this.driver.dtypes.includes(dtype)) return;
    const remedy = 'convert it first, as tensor(values, { dtype }) does, or use another backend';
    throw new LoglikError('UNSUPPORTED', `${name} is ${dtype}, which ${this.driver.name} lacks; ${remedy}`, {
      op,
    });
  }

  checkBytes(op: string, name: string, bytes: number): void {
    const { maxTensorBytes, maxTensorBytesHint: hint } = this.driver.info;
    if (bytes <= maxTensorBytes) return;
    const rule = `${name} needs ${bytes} bytes, above this backend's maxTensorBytes of ${maxTensorBytes}`;
    throw new LoglikError('UNSUPPORTED', typeof hint === 'string' ? `${rule}; ${hint}` : rule, { op });
  }

  allocate(op: string, name: string, shape: Shape, dtype: Dtype): DeviceTensor<M> {
    const bytes = sizeOf(shape) * BYTES_PER_ELEMENT[dtype];
    this.checkBytes(op, name, bytes);
    const block = this.pool.take(bytes);
    return this.open(newStorage(block.memory, bytes, block, null), shape, dtype);
  }

  open(storage: Storage<M>, shape: Shape, dtype: Dtype): DeviceTensor<M> {
    storage.handles++;
    this.tensors++;
    const size = sizeOf(shape);
    const tensor = new this.#Tensor({
      runtime: this,
      storage,
      shape,
      size,
      dtype,
      disposed: false,
      watched: false,
    });
    this.scopes.adopt(tensor);
    return tensor;
  }

  release(handle: Handle<M>): void {
    if (handle.disposed || this.disposed) return;
    handle.disposed = true;
    this.tensors--;
    if (handle.watched) this.#finalizer.unregister(handle);
    const { storage } = handle;
    if (--storage.handles > 0) return;
    storage.ticket = null;
    if (storage.block) this.pool.release(storage.block);
  }

  annotate(op: string, error: unknown): unknown {
    if (!(error instanceof LoglikError)) return error;
    if (error.code === 'OUT_OF_MEMORY' && !this.disposed) this.pool.trim();
    return error.op === undefined
      ? new LoglikError(error.code, error.message, { op, cause: error.cause })
      : error;
  }

  async sync(): Promise<void> {
    this.checkOpen('sync');
    try {
      this.faults?.collect();
      await Promise.all([this.driver.sync(), this.faults?.settled, this.lastRead]);
    } catch (error) {
      throw this.annotate('sync', error);
    }
    const error = this.faults?.takeUnreported();
    if (error) throw error;
  }

  dispose(): void {
    if (this.disposed) return;
    this.disposed = true;
    this.tensors = 0;
    this.faults?.dispose();
    this.pool.dispose();
    this.driver.dispose();
  }

  #watch(tensor: DeviceTensor<M>): void {
    const handle = DeviceTensor.handleOf<M>(tensor)!;
    handle.watched = true;
    this.#finalizer.register(tensor, handle, handle);
  }
}
