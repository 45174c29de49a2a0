// 16-bit products on sm_90a. A block stays for many tiles of 128 rows. One thread fills a ring of stages with
// bulk copies, running ahead into the next tile, and two warpgroups multiply. Their results leave by bulk
// copies too. A cluster of two blocks takes tiles one above the other, and each fetches half of the right
// operand for both.
#include "product/warpgroup-stores.cuh"

// Where a warpgroup's registers hold a whole tile, the two take tiles in turn, and one stores while the other
// multiplies. Otherwise each has half of every tile's rows.
template <int Columns>
constexpr bool kTakesTurns = Columns < 256;
template <int Columns>
constexpr int kHalves = kTakesTurns<Columns> ? 2 : 1;
template <int Columns>
using Sums = float[kHalves<Columns>][Columns / 2];

// Sixteen values of k of the boxes from `first` on. Groups of 8 lines are 1024 bytes apart.
template <bool RunsAlongDepth>
DEVICE uint64_t describe(SharedAddress first, int step) {
  constexpr uint64_t kSwizzled = 1ull << 62, kStrides = uint64_t(1024 / 16) << 32 | kBoxBytes / 16 << 16;
  return (kSwizzled | kStrides | (first & 0x3ffff) / 16) + step * (RunsAlongDepth ? 2 : kLineBytes);
}

template <class T, bool LeftAlongDepth, bool RightAlongDepth, int Columns>
DEVICE void multiplyStages(Sums<Columns>& sums, Ring<Columns>& ring, int stages, int group, int clusterBlocks,
                           bool givesTurn) {
  Barrier previous{};
  const auto release = [&] {
    if (laneIndex() < clusterBlocks) previous.arriveInBlock(laneIndex());
  };
#pragma unroll 1
  for (int done = 0; done < stages; done++, ring.advance()) {
    ring.filled().await(ring.parity);
    openProductGroup();
#pragma unroll
    for (int step = 0; step < kBox / 16; step++) {
#pragma unroll
      for (int half = 0; half < kHalves<Columns>; half++)
        startProduct<T, !LeftAlongDepth, !RightAlongDepth>(
            sums[half], describe<LeftAlongDepth>(ring.leftBox(kTakesTurns<Columns> ? half : group), step),
            describe<RightAlongDepth>(ring.rightBox(0), step), done > 0 || step > 0);
    }
    closeProductGroup();
    awaitProductGroups<1>();
    if (done > 0) release();
    previous = ring.emptied();
  }
  if (givesTurn) giveTurn(1 - group);
  awaitProductGroups<0>();
  release();
#pragma unroll
  for (auto& half : sums) pin(half);
}

template <int Columns, class T>
DEVICE void multiplyTiles(const WarpgroupProductArguments<T>& args, int group) {
  Ring<Columns> ring;
  SharedAddress box = ring.outBox(2 * group), otherBox = ring.outBox(2 * group + 1);
  const float factor = args.out.factor();
  Sums<Columns> sums;
  int turn = 0;
  if (kTakesTurns<Columns> && group == 1) giveTurn(0);
  forEachTask<Columns>(args, [&](const ProductTask& task, bool isLast) {
    const int stages = divideUp<int>(task.end - task.begin, kBox), blocks = args.clusterBlocks;
    if constexpr (kTakesTurns<Columns>) {
      if (turn++ % 2 != group) return ring.skip(stages);
      awaitTurn(group);
    }
    const bool givesTurn = kTakesTurns<Columns> && !isLast;
    if (args.left.runsAlongDepth) {
      if (args.right.runsAlongDepth)
        multiplyStages<T, true, true>(sums, ring, stages, group, blocks, givesTurn);
      else
        multiplyStages<T, true, false>(sums, ring, stages, group, blocks, givesTurn);
    } else {
      if (args.right.runsAlongDepth)
        multiplyStages<T, false, true>(sums, ring, stages, group, blocks, givesTurn);
      else
        multiplyStages<T, false, false>(sums, ring, stages, group, blocks, givesTurn);
    }
#pragma unroll
    for (int half = 0; half < kHalves<Columns>; half++) {
      const int3 corner{int(task.column), int(task.row) + (kTakesTurns<Columns> ? half : group) * kBox,
                        int(task.outMatrix)};
      if (corner.y >= args.sizes.rows) return;
      if (args.out.narrows)
        storeSums<T, Columns>(args, sums[half], factor, corner, group, box, otherBox);
      else
        storeSums<float, Columns>(args, sums[half], factor, corner, group, box, otherBox);
    }
  });
  awaitBoxesRead<0>();
}

template <int Columns, class T>
DEVICE void productWarpgroups(const WarpgroupProductArguments<T>& args) {
  if (threadIdx.x == 0) {
    for (Ring<Columns> ring; ring.parity == 0; ring.advance()) {
      ring.filled().initialise(1);
      ring.emptied().initialise((kTakesTurns<Columns> ? 4 : 8) * args.clusterBlocks);
    }
    publishBarriers();
  }
  syncCluster();
  // The shuffle tells the compiler that a warp agrees on it.
  const int group = __shfl_sync(kWholeWarp, threadIdx.x / 128, 0);
  if (group == 2) {
    shrinkRegisters<40>();
    if (threadIdx.x == 256) fillStages<Columns>(args);
    __syncwarp();
  } else {
    growRegisters<232>();
    multiplyTiles<Columns>(args, group);
  }
  // A block's barriers must outlive its partner's last arrival at them.
  syncCluster();
}

// @kernels WarpgroupProductArguments: productWarpgroups
#define WARPGROUP_PRODUCT(Columns, dtype, T)                                         \
  KERNEL(productWarpgroups##Columns##_##dtype, 384, 1, WarpgroupProductArguments<T>, \
         productWarpgroups<Columns>)
#define WARPGROUP_PRODUCTS(Columns) \
  WARPGROUP_PRODUCT(Columns, float16, Float16) WARPGROUP_PRODUCT(Columns, bfloat16, Bfloat16)
WARPGROUP_PRODUCTS(64)
WARPGROUP_PRODUCTS(192)
WARPGROUP_PRODUCTS(256)
