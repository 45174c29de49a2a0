import type { Check, Monitor } from '../device/check.js';
import { COMPUTE_STAGE } from '../device/flags.js';
import { PARAM_BYTES, preprocess, type Constants, type Shader } from './preprocess.js';

export interface Pipeline extends Omit<Shader, 'code'> {
  readonly id: number;
  readonly handle: GPUComputePipeline;
  readonly layout: GPUBindGroupLayout;
  readonly check: Check;
}

/** Compiles each specialisation of a shader once. Sizes are parameters, so their number is bounded. */
export class Pipelines {
  readonly #device: GPUDevice;
  readonly #monitor: Monitor;
  readonly #common: Constants;
  readonly #bySource = new Map<string, Map<string, Pipeline>>();
  #nextId = 0;

  constructor(device: GPUDevice, monitor: Monitor, common: Constants) {
    this.#device = device;
    this.#monitor = monitor;
    this.#common = common;
  }

  get(source: string, constants: Constants, aliases: ReadonlyMap<string, string>): Pipeline {
    let cache = this.#bySource.get(source);
    if (!cache) this.#bySource.set(source, (cache = new Map()));
    const key = JSON.stringify(constants) + [...aliases].join();
    let pipeline = cache.get(key);
    if (!pipeline) {
      pipeline = this.#compile(preprocess(source, { ...this.#common, ...constants }, aliases));
      cache.set(key, pipeline);
    }
    return pipeline;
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
