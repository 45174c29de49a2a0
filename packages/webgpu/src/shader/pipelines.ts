import type { Check, Monitor } from '../device/check.js';
import { COMPUTE_STAGE } from '../device/flags.js';
import { memoryOf, type Buffers, type Constant, type Launch } from './launch.js';
import { PARAM_BYTES } from './params.js';
import { preprocess, type Constants, type Shader } from './preprocess.js';

export interface Pipeline extends Omit<Shader, 'code'> {
  readonly id: number;
  readonly handle: GPUComputePipeline;
  readonly layout: GPUBindGroupLayout;
  readonly check: Check;
}

/** A tree of pipelines by all that they are specialised on. Walking it is much cheaper than spelling out a key. */
class Branch {
  pipeline: Pipeline | undefined;
  readonly #children = new Map<Constant, Branch>();

  child(key: Constant): Branch {
    let child = this.#children.get(key);
    if (!child) this.#children.set(key, (child = new Branch()));
    return child;
  }
}

/** `member` is `ALIAS` for a buffer that is read, where `value` names the written one that it is. */
type Visit = (name: string, member: string | undefined, value: Constant) => void;

function forEachConstant(parts: readonly Launch[], { reads, writes }: Buffers, visit: Visit): void {
  for (const { constants } of parts) {
    for (const name in constants) {
      const value = constants[name];
      if (typeof value !== 'object') visit(name, undefined, value);
      else for (const member in value) visit(name, member, value[member]);
    }
  }
  for (const [name, bound] of reads) {
    if (bound && 'dtype' in bound) visit(name, 'DTYPE', bound.dtype);
    const { buffer } = memoryOf(bound)!;
    for (const [writer, written] of writes)
      if (memoryOf(written)!.buffer === buffer) visit(name, 'ALIAS', writer);
  }
}

/** Compiles each specialisation of a shader once. Sizes are parameters, so their number is bounded. */
export class Pipelines {
  readonly #device: GPUDevice;
  readonly #monitor: Monitor;
  readonly #common: Constants;
  readonly #root = new Branch();
  #nextId = 0;

  constructor(device: GPUDevice, monitor: Monitor, common: Constants) {
    this.#device = device;
    this.#monitor = monitor;
    this.#common = common;
  }

  get(source: string, parts: readonly Launch[], buffers: Buffers): Pipeline {
    let branch = this.#root.child(source);
    forEachConstant(parts, buffers, (name, member, value) => {
      branch = (member ? branch.child(name).child(member) : branch.child(name)).child(value);
    });
    if (!branch.pipeline) {
      const constants = { ...this.#common };
      forEachConstant(
        parts,
        buffers,
        (name, member, value) => (constants[member ? `${name}_${member}` : name] = value),
      );
      branch.pipeline = this.#compile(preprocess(source, constants));
    }
    return branch.pipeline;
  }

  #compile({ code, ...shader }: Shader): Pipeline {
    const device = this.#device;
    const buffers: GPUBufferBindingLayout[] = [
      { type: 'uniform', hasDynamicOffset: true, minBindingSize: PARAM_BYTES },
      ...shader.bindings
        .filter(({ aliasOf }) => !aliasOf)
        .map(({ role }) => ({ type: role === 'read' ? 'read-only-storage' : 'storage' }) as const),
    ];
    const [compiled, check] = this.#monitor.watch(
      ['internal', 'validation'],
      () => {
        const layout = device.createBindGroupLayout({
          entries: buffers.map((buffer, binding) => ({ binding, buffer, visibility: COMPUTE_STAGE })),
        });
        const handle = device.createComputePipeline({
          layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
          compute: { module: device.createShaderModule({ code }) },
        });
        return { layout, handle };
      },
      'internal',
    );
    return { ...shader, ...compiled, check, id: this.#nextId++ };
  }
}
