// Contiguous rows of many packs. Part of a warp, a block or a cluster takes a row. A thread reads back only
// the packs that it staged itself, so the merge is the only barrier. A row that does not fit goes in rounds.
#pragma once

#include "merge-row.cuh"
#include "row-op.cuh"

// The packs of one row that one thread takes, and their places in shared memory.
template <class Op>
struct RowShare {
  using T = typename Op::Value;
  using Extra = typename Op::Extra;
  using Sums = typename Op::Sums;
  static constexpr int P = kPack<T>;
  using Extras = Run<Extra, P>;

  uint4* stash;
  Extras* extraStash;
  Index rowStart;
  int firstClass, classStep;

  DEVICE int classOf(int index) const { return firstClass + index * classStep; }

  DEVICE void stage(const Op& op, int first, int count) const {
    Index at = rowStart + classOf(first);
    const int end = count * int(blockDim.x);
    if (isAligned(op.input())) {
#pragma unroll 2
      for (int slot = 0; slot < end; slot += blockDim.x, at += classStep) {
        InputStaging<Op>::startPack(stash + slot, op.input() + at);
        op.stageExtra(extraStash[slot].at, at);
      }
      return;
    }
#pragma unroll 1
    for (int slot = 0; slot < end; slot += blockDim.x, at += classStep) {
      InputStaging<Op>::startUnalignedPack(stash + slot, op.input() + at);
      op.stageExtra(extraStash[slot].at, at);
    }
  }

  DEVICE void awaitStage(int count) const {
    awaitCopies();
#pragma unroll 2
    for (int i = 0; InputStaging<Op>::kWidens && i < count; i++)
      InputStaging<Op>::finishPack(stash + i * blockDim.x);
  }

  // If class c is in this round's packs.
  DEVICE void mask(int c, int first, int count) const {
    const unsigned ahead = c - classOf(first), index = ahead >> log2Exact(classStep),
                   offset = ahead & (classStep - 1);
    if (c >= classOf(first) && int(index) < count && offset < P)
      maskLogit(reinterpret_cast<T*>(stash + index * blockDim.x) + offset);
  }

  DEVICE Extras extras(int slot) const { return Op::kHasExtra ? extraStash[slot * blockDim.x] : Extras{}; }

  DEVICE void accumulate(const Op& op, Sums& sums, int first, int count) const {
    if constexpr (Sums::kShifted) {
      raiseTo(op, sums, stashMax<T>(searchStart(op, sums), stash, count));
    }
    Sums round = Sums::empty(sums.max);
#pragma unroll 2
    for (int i = 0; i < count; i++) {
      const Values<T> x = unpack<T>(stash[i * blockDim.x]);
      const Extras extra = extras(i);
#pragma unroll
      for (int j = 0; j < P; j++) op.add(round, x.at[j], widen(extra.at[j]), classOf(first + i) + j);
    }
    sums.addLevel(round);
  }

  DEVICE void emit(const Op& op, const typename Op::Row& row, int first, int count) const {
    int c = classOf(first);
    T* to = op.out() + rowStart + c;
    const bool aligned = isAligned(op.out());
#pragma unroll 2
    for (int i = 0; i < count; i++, c += classStep, to += classStep) {
      const Values<T> x = unpack<T>(stash[i * blockDim.x]);
      const Extras extra = extras(i);
      Values<T> y;
#pragma unroll
      for (int j = 0; j < P; j++) y.at[j] = op.emit(row, x.at[j], widen(extra.at[j]), c + j);
      if (row.isConstant || (row.picked >= 0 && unsigned(row.picked - c) < P) || !aligned) {
#pragma unroll
        for (int j = 0; j < P; j++) y.at[j] = op.amend(row, y.at[j], c + j);
        storePack(to, pack<T>(y));
      } else {
        storeGlobal(to, pack<T>(y));
      }
    }
  }
};

// `lanes` is the block, or from 2 · (pack length - 1) to 32.
template <class Op>
DEVICE void longRows(const typename Op::Arguments& args) {
  using T = typename Op::Value;
  using C = Compute<T>;
  using Sums = typename Op::Sums;
  constexpr int P = kPack<T>;
  Op op(args);
  const RowLayout& layout = args.layout;
  const int lanes = layout.lanes, cluster = layout.group, capacity = layout.capacity;
  const int laneBits = log2Exact(lanes), clusterBits = log2Exact(cluster),
            rowsPerBlock = blockDim.x >> laneBits;
  const int member = ((blockIdx.x & (cluster - 1)) << laneBits) + (threadIdx.x & (lanes - 1));
  RowShare<Op> share;
  share.stash = dynamicShared<uint4>() + threadIdx.x;
  share.extraStash =
      reinterpret_cast<typename RowShare<Op>::Extras*>(dynamicShared<uint4>() + capacity * blockDim.x) +
      threadIdx.x;
  share.classStep = lanes * cluster * P;

  int parity = 0;
  for (Index firstRow = Index(blockIdx.x >> clusterBits) * rowsPerBlock; firstRow < layout.outer;
       firstRow += Index(gridDim.x >> clusterBits) * rowsPerBlock, parity ^= 1) {
    const Index position = firstRow + (threadIdx.x >> laneBits);
    const bool isReal = position < layout.outer;
    const int classes = isReal ? layout.classes : 0;
    share.rowStart = position * layout.classes;
    const int head = least(classes, int(-share.rowStart & (P - 1))), packs = unsigned(classes - head) / P;
    const int mine = (packs - member + lanes * cluster - 1) >> (laneBits + clusterBits);
    share.firstClass = head + member * P;
    share.stage(op, 0, least(mine, capacity));

    // The elements before the first whole pack and after the last go one to a thread.
    const int edgeClass = member < head ? member : member + packs * P;
    const bool hasEdge = edgeClass < classes;
    const C edge = hasEdge ? widen(op.input()[share.rowStart + edgeClass]) : C(0);
    const C edgeExtra = hasEdge ? widen(op.loadExtra(share.rowStart + edgeClass)) : C(0);
    auto row = isReal ? op.begin(position) : typename Op::Row{};
    const bool isLeader = isReal && member == 0;
    const C picked = isReal && row.picked >= 0 ? widen(op.input()[share.rowStart + row.picked]) : C(0);

    Sums sums = Sums::empty();
    if (hasEdge) {
      sums.max = fmax(sums.max, op.logit(edge));
      op.add(sums, Op::kMasksPicked && edgeClass == row.picked ? -C(INFINITY) : edge, edgeExtra, edgeClass);
    }
    int first = 0;
    for (;; first += capacity) {
      share.awaitStage(least(mine - first, capacity));
      if (Op::kMasksPicked) share.mask(row.picked, first, least(mine - first, capacity));
      share.accumulate(op, sums, first, least(mine - first, capacity));
      if (first + capacity >= mine) break;
      share.stage(op, first + capacity, least(mine - first - capacity, capacity));
    }
    mergeRow(sums, lanes, cluster, parity, op.rate());
    op.finish(row, sums, picked, position, isLeader);
    if (!op.out()) continue;

    if (hasEdge)
      op.out()[share.rowStart + edgeClass] =
          narrow<T>(op.amend(row, op.emit(row, edge, edgeExtra, edgeClass), edgeClass));
    // Backwards: the last round is still here, and the ones before it are the likeliest to be in L2.
    for (;; first -= capacity) {
      share.emit(op, row, first, least(mine - first, capacity));
      if (first == 0) break;
      share.stage(op, first - capacity, capacity);
      share.awaitStage(capacity);
    }
  }
  // A block's shared memory must outlast its neighbours' reads.
  if (cluster > 1) syncCluster();
  op.end();
}
