// Products that gain nothing from tiles: a matrix by a vector, or a result of a few elements. Each dot
// product is shared among `slices` threads, straight from global memory.
#include "product/tasks.cuh"

// The axis along which neighbouring threads lie, and along which a thread reads 16 bytes at once if it may.
// @arguments
enum class DotAxis : int32_t { kDepth, kRows };

// @arguments
template <class T>
struct DotProductArguments {
  ProductSizes sizes;
  View<T> left, right;
  ProductOut<T> out;
  Triangle leftTriangle, rightTriangle;
  DotAxis axis;
  // A power of two.
  int32_t slices;
  // Whatever runs along `axis` is contiguous, in whole packs. Both triangles are full.
  bool isPacked;
  // The packs can be loaded whole. It changes no sum's order.
  bool isAligned;
};

constexpr int kDotThreads = 256;

template <class T>
DEVICE SumOf<T> termOf(T value, bool isConjugate) {
  return conjugate(widen(value), isConjugate);
}

template <int N, bool IsAligned, class T>
DEVICE Run<T, N> loadTerms(const T* from) {
  Run<T, N> run;
#pragma unroll
  for (int i = 0; i < N && !IsAligned; i++) run.at[i] = from[i];
  return IsAligned ? *reinterpret_cast<const Run<T, N>*>(from) : run;
}

// Adds every `slices`th group of `Depth` terms, for `Rows` rows.
template <int Rows, int Depth, bool IsAligned, class T>
DEVICE void addTerms(SumOf<T>* sums, View<T> left, View<T> right, Index depth, int slices) {
  constexpr int kAtOnce = !IsAligned ? 1 : Rows * Depth * sizeof(T) > 4 ? 4 : 8;
  const int step = slices * Depth;
#pragma unroll 1
  for (; depth > 0; depth -= kAtOnce * step) {
    Run<T, Rows * Depth> a[kAtOnce];
    Run<T, Depth> b[kAtOnce];
    const int remaining = clampCount(depth, kAtOnce * step);
#pragma unroll
    for (int i = 0; i < kAtOnce; i++, left = left.at(0, 0, step), right = right.at(0, 0, step)) {
      if (i * step >= remaining) break;
      a[i] = loadTerms<Rows * Depth, IsAligned>(left.data);
      b[i] = loadTerms<Depth, IsAligned>(right.data);
    }
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) {
      if (i * step >= remaining) break;
#pragma unroll
      for (int e = 0; e < Rows * Depth; e++)
        addProduct(sums[e % Rows], termOf(a[i].at[e], left.isConjugate),
                   termOf(b[i].at[e % Depth], right.isConjugate));
    }
  }
}

template <int Rows, int Depth, class T>
DEVICE void takeDots(const DotProductArguments<T>& args) {
  const ProductSizes& sizes = args.sizes;
  const int slices = args.slices, dots = kDotThreads >> log2Exact(slices);
  const bool isAlongDepth = args.axis == DotAxis::kDepth;
  const int low = threadIdx.x & ((isAlongDepth ? slices : dots) - 1),
            high = threadIdx.x >> log2Exact(isAlongDepth ? slices : dots);
  const int slice = isAlongDepth ? low : high;
  const uint64_t dot = uint64_t(blockIdx.x) * dots + (isAlongDepth ? high : low), line = dot / sizes.columns;
  const Index outMatrix = line / (sizes.rows / Rows), part = sizes.parts > 1 ? outMatrix / sizes.batch : 0;
  const Index row = line * Rows - outMatrix * sizes.rows, column = dot - line * sizes.columns;
  const bool exists = outMatrix < sizes.batch * sizes.parts;

  Index begin = part * sizes.partDepth, end = least(sizes.depth, begin + sizes.partDepth);
  narrowDepth(args.leftTriangle, row, row, begin, end);
  narrowDepth(args.rightTriangle, column, column, begin, end);
  begin += slice * Depth;
  const Index matrix = outMatrix - part * sizes.batch;
  SumOf<T> sums[Rows] = {};
  const View<T> left = args.left.at(matrix, row, begin), right = args.right.at(matrix, column, begin);
  if (exists && (Rows * Depth == 1 || args.isAligned))
    addTerms<Rows, Depth, true>(sums, left, right, end - begin, slices);
  else if (exists)
    addTerms<Rows, Depth, false>(sums, left, right, end - begin, slices);

  SumOf<T>* const shared = dynamicShared<SumOf<T>>() + threadIdx.x;
  for (int half = slices / 2; half > 0; half /= 2) {
#pragma unroll
    for (int i = 0; i < Rows; i++) {
      if (slice >= half && slice < 2 * half) shared[i * kDotThreads] = sums[i];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Rows; i++) {
      if (slice < half) sums[i] = sums[i] + shared[i * kDotThreads + half * (isAlongDepth ? 1 : dots)];
    }
  }
  if (!exists || slice > 0) return;
#pragma unroll
  for (int i = 0; i < Rows; i++) args.out.store(args.out.offset(outMatrix, row + i, column), sums[i]);
}

template <class T>
DEVICE void productDots(const DotProductArguments<T>& args) {
  constexpr int kPack = 16 / sizeof(T);
  if (kPack == 1 || !args.isPacked)
    takeDots<1, 1>(args);
  else if (args.axis == DotAxis::kDepth)
    takeDots<1, kPack>(args);
  else
    takeDots<kPack, 1>(args);
}

// @kernels DotProductArguments: productDots
#define DOT_PRODUCT(dtype, T) \
  KERNEL(productDots_##dtype, kDotThreads, sizeof(T) == 16 ? 2 : 4, DotProductArguments<T>, productDots)
DOT_PRODUCT(float16, Float16)
DOT_PRODUCT(bfloat16, Bfloat16)
FOR_MATRIX_DTYPES(DOT_PRODUCT)
