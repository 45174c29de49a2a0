import { type Cost, passes } from './cost.js';
import { type OperandSpec, uniform } from './operands.js';
import { type BackendName, type Workload, workloads } from './workload.js';

const logitsOf = (workload: Workload): Workload => ({ ...workload, shape: workload.shape.slice(0, 3) });

/** The last class. */
export const blankOf = ({ shape }: Workload): number => shape[2]! - 1;

export function transcriptOperands(workload: Workload): OperandSpec[] {
  const shape = [workload.shape[0]!, workload.shape[3]!];
  return [
    uniform(logitsOf(workload)),
    { kind: 'labels', shape, dtype: 'int64', classes: blankOf(workload), share: 1 },
  ];
}

/** It leaves out the lattice, whose steps wait on each other. */
export const transcriptCost = (workload: Workload, count: number): Cost => passes(logitsOf(workload), count);

/** Word pieces, and then letters. */
const SHAPES = [
  [8, 500, 1024, 80],
  [16, 1000, 32, 150],
];
const CUDA_SHAPES = [
  [32, 1000, 1024, 150],
  [64, 1500, 32, 250],
];

export const transcriptWorkloads = (method: string, backend: BackendName): Workload[] =>
  workloads('Transcripts', method, 'float32', ...(backend === 'cuda' ? CUDA_SHAPES : SHAPES));
