// Real products, a block a tile. Panels stream into a ring in shared memory, and each step's fragments are
// read while the step before is multiplied.
#include "product/slab-stores.cuh"
#include "product/warp-sums.cuh"

// @arguments
template <class T>
struct BlockProductArguments {
  ProductSizes sizes;
  View<T> left, right;
  ProductOut<T> out;
  Triangle needed;
  // Null, or the elements by which an earlier kernel has found that operand to lie further on.
  const Index* leftShift;
  const Index* rightShift;
};

template <class T, int Rows, int Columns, int WarpRows, int WarpColumns>
struct BlockProduct {
  using Sums = WarpSums<T, WarpRows, WarpColumns>;
  using LeftPanel = typename Sums::template Panel<Rows>;
  // A block's threads divide a panel evenly.
  static constexpr int kRightExtent = Columns > 64 ? 128 : Columns;
  using RightPanel = typename Sums::template Panel<kRightExtent>;
  using Staged = typename LeftPanel::Staged;
  static constexpr int kWarpsAcross = Columns / WarpColumns, kThreads = 32 * Rows / WarpRows * kWarpsAcross;
  static constexpr int kDepth = Sums::kDepth, kStages = 3, kStageSize = LeftPanel::kSize + RightPanel::kSize;
  // The largest tiles gain a tenth from a loop for each layout.
  static constexpr bool kHasSteadyLoops = WarpRows * WarpColumns > 1024 && std::is_same_v<T, Staged>;

  Source<T> left, right;
  // How much remains to be multiplied.
  int depth;
  // Where two stages of the ring start.
  int reading = 0, filling = 0;
  typename Sums::Left a[2];
  typename Sums::Right b[2];
  Sums sums;

  DEVICE static int firstRow() { return warpIndex() / kWarpsAcross * WarpRows; }
  DEVICE static int firstColumn() { return warpIndex() % kWarpsAcross * WarpColumns; }

  template <bool IsSteady>
  DEVICE void fill(int remaining) {
    Staged* const stage = dynamicShared<Staged>() + filling;
    if (remaining > 0) {
      LeftPanel::template fill<kThreads, IsSteady>(stage, left, remaining);
      RightPanel::template fill<kThreads, IsSteady>(stage + LeftPanel::kSize, right, remaining);
    }
    closeCopyGroup();
    left.advance(kDepth);
    right.advance(kDepth);
  }

  DEVICE void read(int buffer, int step) {
    const Staged* const stage = dynamicShared<Staged>() + reading;
    Sums::template readLeft<Rows>(a[buffer], stage, left.runsAlongDepth, firstRow(), step);
    Sums::template readRight<kRightExtent>(b[buffer], stage + LeftPanel::kSize, right.runsAlongDepth,
                                           firstColumn(), step);
  }

  // Its first fragments have been read, as the next panel's are on return.
  DEVICE void multiplyPanel(int steps) {
#pragma unroll Sums::kUnrolling
    for (int step = 0; step < steps - 2; step += 2) {
      read(1, step + 1);
      sums.add(a[0], b[0]);
      read(0, step + 2);
      sums.add(a[1], b[1]);
    }
    read(1, steps - 1);
    sums.add(a[0], b[0]);
    awaitCopyGroups<kStages - 2>();
    __syncthreads();
    filling = reading;
    reading = reading == (kStages - 1) * kStageSize ? 0 : reading + kStageSize;
    read(0, 0);
    sums.add(a[1], b[1]);
    depth -= kDepth;
  }

  // While whole panels remain to be fetched. The layouts are constants here.
  DEVICE void multiplySteadily(bool leftAlongDepth, bool rightAlongDepth) {
    left.runsAlongDepth = leftAlongDepth;
    right.runsAlongDepth = rightAlongDepth;
#pragma unroll 1
    while (depth >= kStages * kDepth) {
      fill<true>(kDepth);
      multiplyPanel(Sums::kSteps);
    }
  }

  DEVICE void multiply() {
#pragma unroll 1
    for (int i = 0; i < kStages - 1; i++, filling += kStageSize) fill<false>(depth - i * kDepth);
    awaitCopyGroups<kStages - 2>();
    __syncthreads();
    read(0, 0);
    if constexpr (kHasSteadyLoops) {
      if (LeftPanel::fillsQuickly(left) && RightPanel::fillsQuickly(right)) {
        if (left.runsAlongDepth)
          right.runsAlongDepth ? multiplySteadily(true, true) : multiplySteadily(true, false);
        else
          right.runsAlongDepth ? multiplySteadily(false, true) : multiplySteadily(false, false);
      }
    }
#pragma unroll 1
    while (depth > 0) {
      fill<false>(depth - (kStages - 1) * kDepth);
      // A loop that is not unrolled can stop where the terms do.
      multiplyPanel(Sums::kUnrolling == 1 ? least(Sums::kSteps, (depth + 1) & ~1) : Sums::kSteps);
    }
    __syncthreads();
  }

  // The warp's first `rows` and `columns`.
  DEVICE void store(const ProductOut<T>& out, Index corner, int rows, int columns) const {
    constexpr int kPitch = WarpColumns + 4, kSlabRows = Sums::kSlabRows;
    // src/ops/product/blocks.ts makes room for the narrow tile's slabs, which alone exceed the panels.
    static_assert(kRightExtent > Columns || kThreads / 32 * kSlabRows * kPitch * sizeof(SumOf<T>) <=
                                                kStages * kStageSize * sizeof(Staged));
    SumOf<T>* const slab = dynamicShared<SumOf<T>>() + warpIndex() * kSlabRows * kPitch;
#pragma unroll 1
    for (int row = 0; row < rows; row += kSlabRows) {
#pragma unroll
      for (int each = 0; each < WarpRows / kSlabRows; each++) {
        if (row == each * kSlabRows) sums.writeSlab(each, slab, kPitch);
      }
      __syncwarp();
      storeSlab<WarpColumns, kPitch>(out, corner + row * out.rowStride, slab, least(rows - row, kSlabRows),
                                     columns);
      __syncwarp();
    }
  }
};

template <class T>
DEVICE View<T> shifted(View<T> view, const Index* shift) {
  if (shift) view.data += *shift;
  return view;
}

template <int Rows, int Columns, int WarpRows, int WarpColumns, class T>
DEVICE void multiplyTile(const BlockProductArguments<T>& args) {
  const ProductTask task = findTask(args.sizes, blockIdx.x, Rows, Columns);
  if (!isInTriangle(args.needed, task.row + Rows - 1, task.column) &&
      !isInTriangle(args.needed, task.row, task.column + Columns - 1))
    return;
  const int rows = clampCount(args.sizes.rows - task.row, Rows);
  const int columns = clampCount(args.sizes.columns - task.column, Columns);
  BlockProduct<T, Rows, Columns, WarpRows, WarpColumns> product{
      {shifted(args.left, args.leftShift).at(task.matrix, task.row, task.begin), rows},
      {shifted(args.right, args.rightShift).at(task.matrix, task.column, task.begin), columns},
      int(task.end - task.begin)};
  product.multiply();
  const int row = product.firstRow(), column = product.firstColumn();
  product.store(args.out, args.out.offset(task.outMatrix, task.row + row, task.column + column),
                clampCount(rows - row, WarpRows), clampCount(columns - column, WarpColumns));
}

// @kernels BlockProductArguments: productLarge productNarrow productMedium productSmall productThin
#define BLOCK_PRODUCTS(dtype, T)                                                       \
  KERNEL(productLarge_##dtype, 128, 2, BlockProductArguments<T>,                       \
         multiplyTile<128, sizeof(T) == 8 ? 64 : 128, 64, sizeof(T) == 8 ? 32 : 64>)   \
  KERNEL(productMedium_##dtype, 128, sizeof(T) == 8 ? 3 : 4, BlockProductArguments<T>, \
         multiplyTile<64, 64, 32, 32>)                                                 \
  KERNEL(productSmall_##dtype, 32, sizeof(T) == 8 ? 8 : 16, BlockProductArguments<T>,  \
         multiplyTile<32, 32, 32, 32>)                                                 \
  KERNEL(productThin_##dtype, 128, sizeof(T) == 8 ? 3 : 4, BlockProductArguments<T>,   \
         multiplyTile<128, 16, 32, 16>)
FOR_REAL_DTYPES(BLOCK_PRODUCTS)
KERNEL(productNarrow_float32, 128, 2, BlockProductArguments<float>, multiplyTile<128, 112, 32, 112>)
