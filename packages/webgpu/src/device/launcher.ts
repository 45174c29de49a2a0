import { ceilDiv, roundUp } from '../arithmetic.js';
import type { Tuning } from '../tuning.js';
import { ValueWriter, type Shader } from './arguments.js';
import { BindGroups } from './bind-groups.js';
import { stillOpen, type Check, type Monitor } from './check.js';
import { COPY_DST, STORAGE, UNIFORM } from './flags.js';
import { PARAM_BYTES } from './limits.js';
import { watchShared, type Allocator, type Memory } from './memory.js';
import { Compiler, type Pipeline } from './pipelines.js';

interface Dispatch {
  pipeline: Pipeline;
  bindGroup: GPUBindGroup;
  paramOffset: number;
  width: number;
  height: number;
}

/** A desktop's watchdog resets a GPU that spends about two seconds on one submit. */
const MOST_DISPATCHES = 16;
const PARAM_BUFFER_BYTES = MOST_DISPATCHES * roundUp(PARAM_BYTES, 256);

/** Collects an op's dispatches, and submits them in few passes. */
export class Launcher {
  readonly tuning: Tuning;
  readonly #device: GPUDevice;
  readonly #monitor: Monitor;
  readonly #allocator: Allocator;
  readonly #compiler: Compiler;
  readonly #bindGroups: BindGroups;
  /** Stand-ins for absent operands, one a binding, as written bindings may not overlap. */
  readonly #placeholders: Memory[] = [];
  readonly #paramBuffer: Memory;
  readonly #paramAlignment: number;
  readonly #values = new ValueWriter<Pipeline>(PARAM_BUFFER_BYTES);

  #dispatches: Dispatch[] = [];
  #paramBytes = 0;
  readonly #checks = new Set<Check>();
  readonly #written = new Set<Memory>();
  #shared: Memory[] = [];
  #isNovel = false;

  constructor(device: GPUDevice, monitor: Monitor, allocator: Allocator, tuning: Tuning) {
    this.tuning = tuning;
    this.#device = device;
    this.#monitor = monitor;
    this.#allocator = allocator;
    this.#compiler = new Compiler(device, monitor, tuning);
    this.#bindGroups = new BindGroups(device, monitor);
    this.#paramBuffer = allocator.allocate(PARAM_BUFFER_BYTES, UNIFORM | COPY_DST);
    this.#paramAlignment = device.limits.minUniformBufferOffsetAlignment;
  }

  run<A>(shader: Shader<A>, groups: number, args: A): void {
    this.#monitor.throwIfLost();
    if (groups === 0) return;
    if (this.#dispatches.length === MOST_DISPATCHES) this.flush();
    const values = this.#values;
    const paramOffset = this.#paramBytes;
    // Sizes are parameters and not switches, so the number of pipelines is bounded.
    const node = values.take(shader, groups, args, paramOffset / 4);
    const pipeline = (node.value ??= this.#compiler.compile(shader, args, values));
    this.#paramBytes = roundUp(4 * values.end, this.#paramAlignment);
    const height = ceilDiv(groups, this.tuning.gridWidth);
    this.#dispatches.push({
      pipeline,
      bindGroup: this.#bind(pipeline, this.#track(pipeline)),
      paramOffset,
      width: ceilDiv(groups, height),
      height,
    });
  }

  flush(): void {
    if (this.#dispatches.length === 0) return;
    // A scope costs a promise, which piles up in a loop that never yields. Work like earlier work, on buffers
    // that nobody else can reach, cannot be refused, and goes without.
    if (this.#isNovel || this.#shared.length > 0) {
      this.#checks.add(watchShared(this.#monitor, this.#shared, () => this.#submit()));
    } else this.#submit();
    const history = stillOpen(this.#checks);
    for (const memory of this.#written) memory.history = history;
    this.#dispatches = [];
    this.#paramBytes = 0;
    this.#checks.clear();
    this.#written.clear();
    this.#shared = [];
    this.#isNovel = false;
  }

  dispose(): void {
    this.#bindGroups.clear();
    for (const memory of [this.#paramBuffer, ...this.#placeholders]) memory?.buffer.destroy();
  }

  #submit(): void {
    const { queue } = this.#device;
    queue.writeBuffer(this.#paramBuffer.buffer, 0, this.#values.words.buffer, 0, this.#paramBytes);
    const encoder = this.#device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    for (const { pipeline, bindGroup, paramOffset, width, height } of this.#dispatches) {
      pass.setPipeline(pipeline.handle);
      pass.setBindGroup(0, bindGroup, [paramOffset]);
      pass.dispatchWorkgroups(width, height);
    }
    pass.end();
    queue.submit([encoder.finish()]);
  }

  /** Notes what the results will depend on, and gives the memory of each binding. */
  #track({ bindings }: Pipeline): Memory[] {
    const { reads, writes } = this.#values;
    const memories = [this.#paramBuffer];
    const written: Memory[] = [];
    for (const { place, role, isBound } of bindings) {
      const given = (role === 'read' ? reads : writes)[place];
      // A wrapped empty tensor has no bytes to bind.
      const memory = given?.bytes ? given : null;
      if (isBound) {
        memories.push(
          memory ?? (this.#placeholders[memories.length] ??= this.#allocator.allocate(64, STORAGE)),
        );
      }
      if (!memory) continue;
      if (memory.isShared) this.#shared.push(memory);
      this.#depend(memory.allocation);
      if ((role === 'read' || role === 'update') && !this.#written.has(memory)) {
        for (const check of memory.history) this.#depend(check);
      }
      if (role === 'write' || role === 'update') written.push(memory);
    }
    for (const memory of written) this.#written.add(memory);
    return memories;
  }

  #depend(check: Check | undefined): void {
    if (!check || check.hasPassed) return;
    this.#checks.add(check);
    if (check.error) this.#isNovel = true;
  }

  #bind(pipeline: Pipeline, memories: readonly Memory[]): GPUBindGroup {
    let group = this.#bindGroups.find(pipeline, memories);
    if (!group) {
      group = this.#bindGroups.create(pipeline, memories);
      this.#isNovel = true;
    }
    this.#depend(pipeline.check);
    this.#depend(group.check);
    return group.handle;
  }
}
