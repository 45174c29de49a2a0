import { BYTES_PER_ELEMENT } from '@loglik/core/backend';
import { uniform } from '../operands.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';
import { type BackendName, type Workload, type WorkloadDtype, sizeOf, workloads } from '../workload.js';

const HEADLINE = 'Matrix product';

const transposesOf = ({ variant }: Workload) => ({
  transposeA: variant === 'transposeA' || variant === 'transposeBoth',
  transposeB: variant === 'transposeB' || variant === 'transposeBoth',
});

function sizesOf({ shape }: Workload) {
  const [rows, depth, columns] = shape.slice(-3) as [number, number, number];
  return { batch: shape.slice(0, -3), rows, depth, columns };
}

const forward: TimedMethod = {
  variants: ['plain', 'transposeA', 'transposeB', 'transposeBoth'],
  input: 'product',
  operands(workload) {
    const { batch, rows, depth, columns } = sizesOf(workload);
    const { transposeA, transposeB } = transposesOf(workload);
    return [transposeA ? [depth, rows] : [rows, depth], transposeB ? [columns, depth] : [depth, columns]].map(
      (matrix) => uniform({ ...workload, shape: [...batch, ...matrix] }),
    );
  },
  cost(workload) {
    const { batch, rows, depth, columns } = sizesOf(workload);
    const elements = sizeOf(batch) * (rows * depth + depth * columns + rows * columns);
    const flopsEach = workload.dtype === 'complex128' ? 8 : 2;
    return { bytes: elements * BYTES_PER_ELEMENT[workload.dtype], flops: flopsEach * sizeOf(workload.shape) };
  },
  run: (k, [a, b], workload) => [k.matmul(a, b, transposesOf(workload))],

  tfjs({ product }, workload) {
    const { transposeA, transposeB } = transposesOf(workload);
    return { product: (a, b) => [product(a, b, transposeA, transposeB)] };
  },
  jaxJs({ product }, workload) {
    const { transposeA, transposeB } = transposesOf(workload);
    return { product: (a, b) => [product(a, b, transposeA, transposeB)] };
  },
  composed({ product, transposed }, workload) {
    const { transposeA, transposeB } = transposesOf(workload);
    return { product: (a, b) => [product(transposeA ? transposed(a) : a, transposeB ? transposed(b) : b)] };
  },
};

const SHAPES: Record<BackendName, Record<'square' | 'tall' | 'deep' | 'byVector' | 'batch', number[]>> = {
  cuda: {
    square: [4096, 4096, 4096],
    tall: [1_000_000, 64, 16],
    deep: [64, 1_000_000, 64],
    byVector: [16384, 8192, 1],
    batch: [16384, 32, 32, 32],
  },
  webgpu: {
    square: [2048, 2048, 2048],
    tall: [250_000, 64, 16],
    deep: [64, 250_000, 64],
    byVector: [4096, 8192, 1],
    batch: [8192, 32, 32, 32],
  },
  cpu: {
    square: [1024, 1024, 1024],
    tall: [200_000, 64, 16],
    deep: [64, 100_000, 64],
    byVector: [2048, 4096, 1],
    batch: [4096, 16, 16, 16],
  },
  wasm: {
    square: [512, 512, 512],
    tall: [20_000, 64, 16],
    deep: [64, 10_000, 64],
    byVector: [1024, 2048, 1],
    batch: [1024, 16, 16, 16],
  },
};

export const matmul: TimedOp = {
  name: 'matmul',
  headline: HEADLINE,
  methods: { matmul: forward },
  workloads(backend) {
    const { square, tall, deep, byVector, batch } = SHAPES[backend];
    const dtypes: WorkloadDtype[] =
      backend === 'webgpu' ? ['bfloat16', 'float32'] : ['bfloat16', 'float32', 'float64'];
    // PyTorch's layers transpose their weights, and those of the JavaScript libraries do not.
    const layer = backend === 'cuda' || backend === 'cpu' ? 'matmul:transposeB' : 'matmul';
    return [
      ...dtypes.flatMap((dtype) => workloads(HEADLINE, layer, dtype, square)),
      ...workloads(HEADLINE, 'matmul', 'float32', tall, byVector, batch),
      ...workloads(HEADLINE, 'matmul:transposeA', 'float32', deep),
    ];
  },
};
