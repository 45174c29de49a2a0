import { SOURCES } from '../generated/shaders.js';
import type { Tuning } from '../tuning.js';
import { NameWriter, writeLaunch, writerOf, type Shader, type SwitchValue } from './arguments.js';
import type { Check, Monitor } from './check.js';
import { COMPUTE_STAGE } from './flags.js';
import { PARAM_BYTES, THREADS } from './limits.js';
import type { Memory } from './memory.js';
import { Expansion, type Binding } from './preprocess.js';

interface PlacedBinding {
  readonly role: Binding['role'];
  /** Among a launch's reads, or for any other role its writes. */
  readonly place: number;
  /** `false` for a buffer that is read through the binding that writes it. WebGPU forbids binding it twice. */
  readonly isBound: boolean;
}

export interface Pipeline {
  readonly id: number;
  readonly handle: GPUComputePipeline;
  readonly layout: GPUBindGroupLayout;
  readonly check: Check;
  readonly bindings: readonly PlacedBinding[];
}

interface Buffers {
  readonly reads: readonly (Memory | null)[];
  readonly writes: readonly (Memory | null)[];
}

function constantsOf(switches: ReadonlyMap<string, SwitchValue>): string[] {
  return [...switches]
    .filter(([, value]) => typeof value !== 'string')
    .map(([name, value]) => `const ${name} = ${value}${typeof value === 'number' ? 'u' : ''};`);
}

function loadFunction(name: string, from: Binding): string {
  const isAtomic = from.type.startsWith('atomic');
  const load = isAtomic ? `atomicLoad(&${from.name}[i])` : `${from.name}[i]`;
  return `fn ${name}_load(i: u32) -> ${isAtomic ? 'u32' : from.type} { return ${load}; }`;
}

/** The WGSL of a launch, and what it binds. */
function specialise(
  file: string,
  names: NameWriter,
  buffers: Buffers,
): { code: string; bindings: PlacedBinding[] } {
  const writers = new Map(
    names.reads.map((name, at) => [name, names.writes[writerOf(buffers.reads[at], buffers.writes)]]),
  );
  for (const [name, writer] of writers) names.switch(`${name}_IN_PLACE`, writer !== undefined);
  const expansion = new Expansion(SOURCES, names.switches);
  expansion.include('prelude');
  expansion.include(file);

  const lines = [
    ...expansion.lines,
    ...constantsOf(names.switches),
    `struct Params { ${names.fields.join(', ')} }`,
    '@group(0) @binding(0) var<uniform> params: Params;',
  ];
  let slot = 1;
  const bindings = expansion.bindings.map((binding) => {
    const { name, role, type } = binding;
    const writer = expansion.bindings.find((other) => other.name === writers.get(name));
    lines.push(loadFunction(name, writer ?? binding));
    const access = role === 'read' ? 'read' : 'read_write';
    if (!writer) lines.push(`@group(0) @binding(${slot++}) var<storage, ${access}> ${name}: array<${type}>;`);
    return { role, place: (role === 'read' ? names.reads : names.writes).indexOf(name), isBound: !writer };
  });
  return { code: lines.join('\n'), bindings };
}

export class Compiler {
  readonly #device: GPUDevice;
  readonly #monitor: Monitor;
  readonly #tuning: Tuning;
  #nextId = 0;

  constructor(device: GPUDevice, monitor: Monitor, tuning: Tuning) {
    this.#device = device;
    this.#monitor = monitor;
    this.#tuning = tuning;
  }

  /** The pipeline for every launch with these switches, whose reads and writes share buffers as these do. */
  compile<A>(shader: Shader<A>, args: A, buffers: Buffers): Pipeline {
    const names = new NameWriter();
    names.switch('THREADS', THREADS);
    names.switch('SUBGROUP', this.#tuning.subgroup);
    names.switch('PACKS_HALVES', this.#tuning.packsHalves);
    names.switch('EXP_KEEPS_NAN', this.#tuning.expKeepsNan);
    writeLaunch(names, shader, 0, args);
    const { code, bindings } = specialise(shader.file, names, buffers);

    const device = this.#device;
    const layouts: GPUBufferBindingLayout[] = [
      { type: 'uniform', hasDynamicOffset: true, minBindingSize: PARAM_BYTES },
      ...bindings
        .filter(({ isBound }) => isBound)
        .map(({ role }) => ({ type: role === 'read' ? 'read-only-storage' : 'storage' }) as const),
    ];
    const [compiled, check] = this.#monitor.watch(
      ['internal', 'validation'],
      () => {
        const layout = device.createBindGroupLayout({
          entries: layouts.map((buffer, binding) => ({ binding, buffer, visibility: COMPUTE_STAGE })),
        });
        const handle = device.createComputePipeline({
          layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
          compute: { module: device.createShaderModule({ code, label: shader.file }) },
        });
        return { layout, handle };
      },
      'internal',
    );
    return { ...compiled, bindings, check, id: this.#nextId++ };
  }
}
