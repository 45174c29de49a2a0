// The ring of stages of product-warpgroups.cu, and the thread that fills it.
#pragma once

#include "tasks.cuh"
#include "warpgroup-instructions.cuh"

// @arguments
struct BulkOperand {
  // Which axis is contiguous: k, or the operand's rows.
  bool runsAlongDepth;
  // One matrix serves the whole batch.
  bool isShared;
};

// @arguments
template <class T>
struct WarpgroupProductArguments {
  // Boxes of 64 lines of 128 bytes, swizzled.
  TensorMap leftMap, rightMap, outMap;
  ProductSizes sizes;
  ProductOut<T> out;
  BulkOperand left, right;
  // `out` is aligned for bulk copies.
  bool hasOutMap;
  int32_t clusterBlocks;
  uint32_t tasks;
};

constexpr int kBox = 64, kLineBytes = 128, kBoxBytes = kBox * kLineBytes, kTileRows = 2 * kBox;

// The block's shared memory, and one thread's place in the ring.
template <int Columns>
struct Ring {
  static constexpr int kStageBytes = (kTileRows + Columns) * kLineBytes, kRingBytes = 192 * 1024;
  static constexpr int kStages = kRingBytes / kStageBytes;
  // Swizzling repeats every 1024 bytes.
  SharedAddress start = (sharedAddress(dynamicShared<char>()) + 1023) & ~1023u;
  int stage = 0, parity = 0;

  DEVICE SharedAddress leftBox(int box) const { return start + stage * kStageBytes + box * kBoxBytes; }
  DEVICE SharedAddress rightBox(int box) const { return leftBox(2 + box); }
  DEVICE SharedAddress outBox(int box) const { return start + kRingBytes + box * kBoxBytes; }
  DEVICE Barrier filled() const { return {outBox(4) + 16 * stage}; }
  DEVICE Barrier emptied() const { return {outBox(4) + 16 * stage + 8}; }

  DEVICE void skip(int stages) {
    const unsigned end = stage + stages;
    stage = end % kStages;
    parity ^= end / kStages & 1;
  }
  DEVICE void advance() {
    if (++stage < kStages) return;
    stage = 0;
    parity ^= 1;
  }
};

// Visits this block's tiles, and says of each whether it is the last.
template <int Columns, class T, class Visit>
DEVICE void forEachTask(const WarpgroupProductArguments<T>& args, Visit visit) {
  const int paired = args.clusterBlocks - 1;
  for (unsigned index = blockIdx.x >> paired; index < args.tasks; index += gridDim.x >> paired) {
    ProductTask task = findTask(args.sizes, index, kTileRows << paired, Columns);
    task.row += (blockIdx.x & paired) * kTileRows;
    visit(task, args.tasks - index <= gridDim.x >> paired);
  }
}

DEVICE int3 boxCorner(BulkOperand operand, int matrix, int row, int k) {
  const int z = operand.isShared ? 0 : matrix;
  return operand.runsAlongDepth ? int3{k, row, z} : int3{row, k, z};
}

template <int Columns, class T>
DEVICE void fillStages(const WarpgroupProductArguments<T>& args) {
  Ring<Columns> ring;
  forEachTask<Columns>(args, [&](const ProductTask& task, bool) {
    for (int k = task.begin; k < int(task.end); k += kBox, ring.advance()) {
      ring.emptied().await(ring.parity ^ 1);
      ring.filled().arriveExpecting(ring.kStageBytes);
#pragma unroll
      for (int box = 0; box < 2; box++) {
        const int3 corner = boxCorner(args.left, task.matrix, task.row + box * kBox, k);
        loadBox(ring.leftBox(box), args.leftMap, corner, ring.filled());
      }
#pragma unroll
      for (int box = 0; box < Columns / kBox; box++) {
        const int3 corner = boxCorner(args.right, task.matrix, task.column + box * kBox, k);
        if (args.clusterBlocks == 1)
          loadBox(ring.rightBox(box), args.rightMap, corner, ring.filled());
        else if (box % 2 == blockIdx.x % 2)
          loadBoxForPair(ring.rightBox(box), args.rightMap, corner, ring.filled());
      }
    }
  });
}
