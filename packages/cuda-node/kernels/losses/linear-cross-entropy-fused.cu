// Few classes, in one pass over the input. A block keeps the projection in shared memory and its gradient in
// registers, and takes a tile of rows while the next is on its way:
//   1. A thread takes a slice of a row's features, for its part of the logits.
//   2. A thread takes a row, for its loss and the logits' gradient.
//   3. A thread takes a column, which is a few neighbouring features, for both products with that gradient.
#include "linear-cross-entropy.cuh"

// @arguments
template <class T>
struct FusedLinearArguments {
  LinearLoss loss;
  const T* input;
  const T* projection;
  const T* bias;
  T* grad;
  // [blocks, projectionSize + biasSize], in the compute dtype. A gradient that is not wanted has size 0.
  void* sums;
  int32_t projectionSize, biasSize;
  int32_t features;
  // A power of two, and the elements from one row to the next in shared memory.
  int32_t tileRows, tileStride;
  // The packs of a row, or its elements where rows do not start on a pack.
  FastDivisor rowUnits;
  bool isPacked;
};

// K is at least the number of classes. src/ops/linear-cross-entropy-fused.ts makes room in shared memory.
template <class T, int K, bool Adjusts>
struct FusedLinear {
  using C = Compute<T>;
  using Op = LinearRow<C, Target::kSmoothedLabels, Adjusts>;
  static constexpr int P = kPack<C>;
  using Column = Run<C, P>;
  using Logits = Run<C, K>;
  // Padded against bank conflicts.
  using ColumnWeights = Run<Column, K + 1>;

  const FusedLinearArguments<T>& args;
  const int classes, columns, tileSize;
  // [slices, tileRows]. The first slice becomes the logits' gradient.
  Logits* const logits;
  Logits* const bias;
  ColumnWeights* const weights;
  T* const tiles;
  bool* const areSkipped;
  // In step 3, `groups` threads share a column.
  const int column, group, groups;
  Column projectionSums[K] = {};
  // Of class threadIdx.x % K.
  C biasSum = 0;

  DEVICE explicit FusedLinear(const FusedLinearArguments<T>& arguments)
      : args(arguments),
        classes(args.loss.labels.classes),
        columns(greatest(divideUp(args.features, P), 1)),
        tileSize(args.tileRows * args.tileStride),
        logits(dynamicShared<Logits>()),
        bias(logits + blockDim.x),
        weights(reinterpret_cast<ColumnWeights*>(bias + 1)),
        tiles(reinterpret_cast<T*>(weights + columns)),
        areSkipped(reinterpret_cast<bool*>(tiles + 2 * tileSize)),
        column(threadIdx.x % columns),
        group(threadIdx.x / columns),
        groups(blockDim.x / columns) {}

  DEVICE void loadLayer() const {
#pragma unroll 4
    for (int i = threadIdx.x; i < columns * P * K; i += blockDim.x) {
      const int c = i % K, feature = i / K;
      const bool isReal = c < classes && feature < args.features;
      weights[feature / P].at[c].at[feature % P] =
          isReal ? widen(args.projection[c * args.features + feature]) : C(0);
    }
    if (threadIdx.x < K)
      bias->at[threadIdx.x] = args.bias && threadIdx.x < classes ? widen(args.bias[threadIdx.x]) : C(0);
    // No copy writes the end of the last column.
    for (int row = threadIdx.x; row < 2 * args.tileRows; row += blockDim.x) {
      for (int feature = args.features; feature < columns * P; feature++)
        tiles[row * args.tileStride + feature] = T{};
    }
  }

  template <class Unit>
  DEVICE void stageUnits(T* tile, Index first, int rows) const {
    const int units = args.rowUnits.value, padding = args.tileStride / int(sizeof(Unit) / sizeof(T)) - units;
    const Unit* from = reinterpret_cast<const Unit*>(args.input) + first * units;
#pragma unroll 4
    for (int i = threadIdx.x; i < rows * units; i += blockDim.x)
      copyAsync(reinterpret_cast<Unit*>(tile) + i + args.rowUnits.quotient(i) * padding, from + i);
  }

  DEVICE int rowsFrom(Index first) const { return clampCount(args.loss.labels.count - first, args.tileRows); }

  DEVICE void stage(T* tile, Index first) const {
    const int rows = rowsFrom(first);
    if (args.isPacked)
      stageUnits<uint4>(tile, first, rows);
    else if (args.features > 0)
      stageUnits<T>(tile, first, rows);
    const Typed& labels = args.loss.labels.values;
    const int labelBytes = labels.dtype == kInt64 ? 8 : labels.dtype == kInt32 ? 4 : 1;
    if (threadIdx.x < rows)
      prefetchToL2(static_cast<char*>(labels.memory) + (first + threadIdx.x) * labelBytes);
  }

  DEVICE int slices() const { return blockDim.x >> log2Exact(args.tileRows); }

  // These two leave out the classes from `Used` on.
  template <int Used>
  DEVICE void multiply(const T* tile, int rows) const {
    const int row = threadIdx.x & (args.tileRows - 1), slice = threadIdx.x >> log2Exact(args.tileRows);
    if (row >= rows || slice >= slices()) return;
    Logits sums{};
#pragma unroll 2
    for (int at = slice, step = slices(); at < columns; at += step) {
      const Column x = loadRun<P>(tile + row * args.tileStride + at * P);
#pragma unroll
      for (int c = 0; c < Used; c++) {
        const Column w = weights[at].at[c];
#pragma unroll
        for (int j = 0; j < P; j++) sums.at[c] = fma(x.at[j], w.at[j], sums.at[c]);
      }
    }
    logits[threadIdx.x] = sums;
  }

  DEVICE void score(Op& op, typename Op::Row row, Index position) const {
    Logits x = *bias;
#pragma unroll 1
    for (int slice = 0; slice < slices(); slice++) {
      const Logits part = logits[slice * args.tileRows + threadIdx.x];
#pragma unroll
      for (int c = 0; c < K; c++) x.at[c] += part.at[c];
    }
    auto sums = Op::Sums::empty();
    C picked = 0;
#pragma unroll
    for (int c = 0; c < K; c++) {
      if (c < classes) sums.max = fmax(sums.max, op.logit(x.at[c]));
      if (c == row.picked) picked = x.at[c];
    }
#pragma unroll
    for (int c = 0; c < K; c++) {
      if (c < classes) op.add(sums, x.at[c], 0, c);
    }
    op.finish(row, sums, picked, position, true);
    if (!args.loss.wantsGrad) return;
#pragma unroll
    for (int c = 0; c < K; c++) x.at[c] = op.amend(row, c < classes ? op.emit(row, x.at[c], 0, c) : C(0), c);
    logits[threadIdx.x] = x;
    areSkipped[threadIdx.x] = Op::isSkipped(row);
  }

  DEVICE void storeColumn(T* to, const Column& values) const {
    using Bits = std::conditional_t<sizeof(T) == 2, uint2, uint4>;
    if (args.isPacked) return __stwb(reinterpret_cast<Bits*>(to), bitCast<Bits>(narrowRun<T>(values)));
#pragma unroll
    for (int j = 0; j < P; j++) {
      if (column * P + j < args.features) to[j] = narrow<T>(values.at[j]);
    }
  }

  template <int Used, bool WantsGrad>
  DEVICE void backPropagate(const T* tile, Index first, int rows) {
    Column w[Used];
#pragma unroll
    for (int c = 0; c < Used; c++) w[c] = weights[column].at[c];
    T* to = args.grad + (first + group) * args.features + column * P;
#pragma unroll 1
    for (int row = group; row < rows; row += groups, to += groups * args.features) {
      Column x = loadRun<P>(tile + row * args.tileStride + column * P), grad{};
      const Logits g = logits[row];
      if (areSkipped[row]) x = {};
#pragma unroll
      for (int c = 0; c < Used; c++) {
#pragma unroll
        for (int j = 0; j < P; j++) {
          projectionSums[c].at[j] = fma(g.at[c], x.at[j], projectionSums[c].at[j]);
          grad.at[j] = fma(g.at[c], w[c].at[j], grad.at[j]);
        }
      }
      if (WantsGrad) storeColumn(to, grad);
    }
  }

  DEVICE int biasThreads() const { return blockDim.x / K * K; }

  DEVICE void addToBias(int rows) {
    if (threadIdx.x >= biasThreads()) return;
    C sum = 0;
#pragma unroll 1
    for (int i = threadIdx.x; i < rows * K; i += biasThreads()) sum += reinterpret_cast<const C*>(logits)[i];
    biasSum += sum;
  }

  // Adds up the threads' sums, over whatever shared memory held.
  DEVICE void storeSums() const {
    C* const held = dynamicShared<C>();
    C* const heldBias = held + K * blockDim.x * P;
    C* const to = static_cast<C*>(args.sums) + Index(blockIdx.x) * (args.projectionSize + args.biasSize);
    __syncthreads();
#pragma unroll
    for (int c = 0; c < K; c++) storeRun<P>(held + (c * blockDim.x + threadIdx.x) * P, projectionSums[c]);
    heldBias[threadIdx.x] = biasSum;
    __syncthreads();
#pragma unroll 1
    for (int at = threadIdx.x; at < args.projectionSize + args.biasSize; at += blockDim.x) {
      const bool isBias = at >= args.projectionSize;
      const C* from = isBias ? heldBias + (at - args.projectionSize)
                             : held + at / args.features * blockDim.x * P + at % args.features;
      const int terms = isBias ? blockDim.x / K : groups, step = isBias ? K : columns * P;
      C sum = 0;
#pragma unroll 1
      for (int i = 0; i < terms; i++) sum += from[i * step];
      to[at] = sum;
    }
  }

  DEVICE void run() {
    Op op(args.loss);
    const Index step = Index(gridDim.x) * args.tileRows;
    Index first = Index(blockIdx.x) * args.tileRows;
    loadLayer();
    // The first turn only starts a tile.
    first -= step;
    for (int parity = 0; first < args.loss.labels.count; first += step, parity ^= 1) {
      const T* tile = tiles + parity * tileSize;
      const int rows = first < 0 ? 0 : rowsFrom(first);
      const auto row = threadIdx.x < rows ? op.begin(first + threadIdx.x) : typename Op::Row{};
      awaitCopies();
      __syncthreads();
      stage(tiles + (parity ^ 1) * tileSize, first + step);
      classes > K - 2 ? multiply<K>(tile, rows) : multiply<K - 2>(tile, rows);
      __syncthreads();
      if (threadIdx.x < rows) score(op, row, first + threadIdx.x);
      if (!args.loss.wantsGrad) continue;
      __syncthreads();
      if (args.biasSize) addToBias(rows);
      if (group >= groups) continue;
      if (args.grad)
        classes > K - 2 ? backPropagate<K, true>(tile, first, rows)
                        : backPropagate<K - 2, true>(tile, first, rows);
      else if (args.projectionSize)
        backPropagate<K, false>(tile, first, rows);
    }
    if (args.sums) storeSums();
    op.totals.store(args.loss.reduction, static_cast<C*>(args.loss.totalWeight));
  }
};

template <class T, int K, bool Adjusts>
DEVICE void fusedLinear(const FusedLinearArguments<T>& args) {
  FusedLinear<T, K, Adjusts>(args).run();
}

// @kernels FusedLinearArguments: linearFused linearFusedAdjusted
#define FUSED_LINEAR(K, threads, dtype, T)                                                        \
  KERNEL(linearFused##K##_##dtype, threads, 1, FusedLinearArguments<T>, fusedLinear<T, K, false>) \
  KERNEL(linearFusedAdjusted##K##_##dtype, threads, 1, FusedLinearArguments<T>, fusedLinear<T, K, true>)
#define FUSED_LINEARS(dtype, T) \
  FUSED_LINEAR(4, 512, dtype, T) FUSED_LINEAR(12, 384, dtype, T) FUSED_LINEAR(20, 256, dtype, T)
FOR_REAL_DTYPES(FUSED_LINEARS)
