import type { Backend, Tensor } from '@loglik/core';
import type { Cost } from './cost.js';
import type { OperandSpec } from './operands.js';
import type { JaxJsArray, JaxJsKit } from './peers/jax-js.js';
import type { NumpyTsArray, NumpyTsKit } from './peers/numpy-ts.js';
import type { Forms, MatrixAlgebra, Operands } from './peers/peer.js';
import type { TfjsKit, TfjsTensor } from './peers/tfjs.js';
import type { BackendName, Workload } from './workload.js';

/** A workload's operands, and how the JavaScript peers write it. python/ops has PyTorch's and JAX's forms. */
export interface PeerMethod {
  /** In the order of loglik's arguments. */
  operands(workload: Workload): OperandSpec[];
  tfjs?(kit: TfjsKit, workload: Workload): Forms<TfjsTensor>;
  jaxJs?(kit: JaxJsKit, workload: Workload): Forms<JaxJsArray>;
  numpyTs?(kit: NumpyTsKit, workload: Workload): Forms<NumpyTsArray>;
  /** For every library that has matrix algebra, unless it has a form of its own by the same name. */
  composed?<T>(algebra: MatrixAlgebra<T>, workload: Workload): Forms<T>;
}

export interface TimedMethod extends PeerMethod {
  /** The first is what a workload without one gets. */
  variants?: readonly string[];
  /**
   * What a workload's shape describes. `classes` are on axis 1, and `rows` have no axis after that. From `product` on
   * they list sizes: `[...batch, rows, depth, columns]`, `[rows, features, classes]`, `[components, rows, n]`,
   * `[batch, frames, classes, labels]`, `[batch, n, features]` and `[batch, steps, states, width]`.
   */
  input:
    | 'elements'
    | 'classes'
    | 'rows'
    | 'matrices'
    | 'product'
    | 'layer'
    | 'mixture'
    | 'utterances'
    | 'points'
    | 'series';
  /** Whether a run also records its peak memory, and PyTorch's. */
  measuresMemory?: boolean;
  cost(workload: Workload): Cost;
  /** The public call. It returns the results that peers are compared on. */
  run(k: Backend, operands: Operands<Tensor<'float32'>>, workload: Workload): (Tensor | null)[];
}

export interface TimedOp {
  /** Its module in python/ops is this in snake case. */
  name: string;
  /** The group that gives its headline figure, if it has one. */
  headline?: string;
  methods: Record<string, TimedMethod>;
  workloads(backend: BackendName): Workload[];
}

/** WebGPU has no `float64`. */
export const matrixDtype = (backend: BackendName): 'float32' | 'float64' =>
  backend === 'webgpu' ? 'float32' : 'float64';
