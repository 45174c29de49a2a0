// Batches of matrices too small to fill a tile. A block brings several pairs into shared memory, and a thread
// takes four rows of one column.
#include "product/tasks.cuh"

// A matrix in shared memory has a line of `pitch` for each k.
// @arguments
template <class T>
struct StagedOperand {
  View<T> view;
  // Its elements, and those of one contiguous stretch.
  FastDivisor size, length;
  int32_t start, pitch;
};

// @arguments
template <class T>
struct BatchProductArguments {
  Index batch;
  int32_t rows, depth;
  StagedOperand<T> left, right;
  ProductOut<T> out;
  // Those of a block, and the elements of shared memory from one to the next.
  int32_t pairs, pairPitch;
  // The threads of a pair.
  FastDivisor threads, columns;
};

constexpr int kBatchThreads = 256;

template <class T>
DEVICE void stage(const StagedOperand<T>& operand, Index first, int pairs, int pairPitch) {
  constexpr int kAtOnce = 4;
  const View<T> view = operand.view.at(first, 0, 0);
  const bool runsAlongDepth = view.columnStride == 1;
  const Index lineStride = runsAlongDepth ? view.rowStride : view.columnStride;
  const int lineStep = runsAlongDepth ? 1 : operand.pitch, elementStep = runsAlongDepth ? operand.pitch : 1;
  const int count = pairs * operand.size.value;
#pragma unroll 1
  for (int start = threadIdx.x; start < count; start += kAtOnce * kBatchThreads) {
    T values[kAtOnce];
    int slots[kAtOnce];
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) {
      const unsigned index = start + i * kBatchThreads;
      if (index >= count) break;
      const unsigned pair = operand.size.quotient(index), within = index - pair * operand.size.value;
      const unsigned line = operand.length.quotient(within), element = within - line * operand.length.value;
      values[i] = view.data[pair * view.batchStride + line * lineStride + element];
      slots[i] = operand.start + pair * pairPitch + line * lineStep + element * elementStep;
    }
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) {
      if (start + i * kBatchThreads >= count) break;
      dynamicShared<SumOf<T>>()[slots[i]] = conjugate(widen(values[i]), view.isConjugate);
    }
  }
}

template <class T>
DEVICE void productBatches(const BatchProductArguments<T>& args) {
  const Index first = Index(blockIdx.x) * args.pairs;
  const int pairs = clampCount(args.batch - first, args.pairs);
  stage(args.left, first, pairs, args.pairPitch);
  stage(args.right, first, pairs, args.pairPitch);
  __syncthreads();
  for (unsigned task = threadIdx.x; task < pairs * args.threads.value; task += kBatchThreads) {
    const unsigned pair = args.threads.quotient(task), within = task - pair * args.threads.value;
    const int group = args.columns.quotient(within), column = within - group * args.columns.value,
              row = 4 * group;
    const SumOf<T>* const staged = dynamicShared<SumOf<T>>() + pair * args.pairPitch;
    const SumOf<T>*left = staged + args.left.start + row, *right = staged + args.right.start + column;
    SumOf<T> sums[4] = {};
#pragma unroll 4
    for (int k = 0; k < args.depth; k++, left += args.left.pitch, right += args.right.pitch) {
      const auto four = *reinterpret_cast<const Run<SumOf<T>, 4>*>(left);
#pragma unroll
      for (int i = 0; i < 4; i++) addProduct(sums[i], four.at[i], *right);
    }
    const Index at = args.out.offset(first + pair, row, column);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      if (row + i < args.rows) args.out.store(at + i * args.out.rowStride, sums[i]);
    }
  }
}

// @kernels BatchProductArguments: productBatches
#define BATCH_PRODUCT(dtype, T)                                                                    \
  KERNEL(productBatches_##dtype, kBatchThreads, sizeof(T) == 16 ? 3 : 6, BatchProductArguments<T>, \
         productBatches)
BATCH_PRODUCT(float16, Float16)
BATCH_PRODUCT(bfloat16, Bfloat16)
FOR_MATRIX_DTYPES(BATCH_PRODUCT)
