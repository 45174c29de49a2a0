// Short rows, and classes that are not the last axis. A block moves a tile of many positions in whole packs,
// and a thread or a few walk each position in shared memory. A tile is either whole [classes, inner] slabs,
// which are one flat range, or a strip of neighbouring positions from each class's plane, in rounds if the
// classes are many.
#pragma once

#include "row-op.cuh"

template <class T>
struct RowTile {
  static constexpr int P = kPack<T>;
  Index start, firstPosition;
  int positions;
  // Slabs: where the tile starts in shared memory, so that its packs stay aligned.
  int skew;

  DEVICE RowTile(const RowLayout& layout, int width, Index tile) {
    if (layout.group) {
      const Index slab = tile * layout.group;
      firstPosition = slab * layout.inner;
      start = firstPosition * layout.classes;
      positions = clampCount(layout.outer - slab, layout.group) * int(layout.inner);
      skew = start & (P - 1);
    } else {
      const Index strips = (layout.inner + width - 1) >> log2Exact(width);
      const Index slab = tile / strips, column = (tile - slab * strips) * width;
      firstPosition = slab * layout.inner + column;
      start = slab * layout.classes * layout.inner + column;
      positions = clampCount(layout.inner - column, width);
      skew = 0;
    }
  }

  // Calls one of the two with each piece's place in shared memory and in the tensor.
  template <class OnPack, class OnElement>
  DEVICE void forEachPiece(const RowLayout& layout, int width, int firstClass, int classes, bool aligned,
                           OnPack onPack, OnElement onElement) const {
    if (layout.group) {
      const int end = skew + positions * classes;
      const int packsFrom = aligned ? least(end, (skew + P - 1) & -P) : end,
                packsTo = greatest(packsFrom, end & -P);
      const Index origin = start - skew;
      for (int i = packsFrom + threadIdx.x * P; i < packsTo; i += blockDim.x * P) onPack(i, origin + i);
#pragma unroll 4
      for (int i = skew + threadIdx.x; i < packsFrom; i += blockDim.x) onElement(i, origin + i);
      if (const int i = packsTo + threadIdx.x; i < end) onElement(i, origin + i);
      return;
    }
    const bool inPacks = aligned && ((int(layout.inner) | width) & (P - 1)) == 0;
    const int length = inPacks ? P : 1, widthBits = log2Exact(width);
    const int column = threadIdx.x * length & (width - 1), firstRow = threadIdx.x * length >> widthBits;
    if (column >= positions) return;
    const int step = blockDim.x * length, end = classes * width;
    const Index tensorStep = (step >> widthBits) * layout.inner;
    Index at = start + (firstClass + firstRow) * layout.inner + column;
    if (inPacks) {
      for (int i = threadIdx.x * P; i < end; i += step, at += tensorStep) onPack(i, at);
    } else {
#pragma unroll 4
      for (int i = threadIdx.x; i < end; i += step, at += tensorStep) onElement(i, at);
    }
  }
};

// The classes of one position that one thread walks, and where they lie in the tile.
struct ClassWalk {
  int origin, stride;
  int begin, end, step;
  // Rows of an even length would put a warp on few banks, so each starts at another class and wraps round.
  int entry;

  template <class Visit>
  DEVICE void forEach(int count, int skew, Visit visit) const {
    int c = entry;
#pragma unroll 4
    for (int i = 0; i < count; i++) {
      visit(skew + origin + c * stride, c);
      c += step;
      if (c == end) c = begin;
    }
  }
};

template <class T>
DEVICE ClassWalk planWalk(const RowLayout& layout, int width, int column, int lane) {
  const int classes = layout.classes, lanes = layout.lanes;
  if (!layout.group) return {column, width, lane, -1, lanes, lane};
  const int inner = layout.inner, slab = column / inner, each = (classes + lanes - 1) >> log2Exact(lanes);
  const int begin = least(classes, lane * each), end = least(classes, begin + each);
  const int slabBytes = classes * inner * sizeof(T) | 128, commonBytes = slabBytes & -slabBytes;
  const int turn = (slab & 31) * commonBytes / 128 * (sizeof(T) * inner < 4 ? 2 : 1);
  return {slab * (classes - 1) * inner + column,  inner, begin, end, 1,
          begin + turn % greatest(end - begin, 1)};
}

template <class Sums>
DEVICE void mergeAcrossLanes(Sums& sums, Sums* exchange, int lanes, int width, int column) {
  exchange[threadIdx.x] = sums;
  __syncthreads();
  auto highest = sums.max;
  for (int lane = 0; Sums::kShifted && lane < lanes; lane++)
    highest = fmax(highest, exchange[lane * width + column].max);
  sums = Sums::empty(highest);
  for (int lane = 0; lane < lanes; lane++) {
    Sums other = exchange[lane * width + column];
    other.raise(highest);
    sums.addLevel(other);
  }
}

template <class Op, class Parameters>
DEVICE void tiledRows(const Parameters& parameters) {
  using T = typename Op::Value;
  using C = Compute<T>;
  using Sums = typename Op::Sums;
  using Extra = typename Op::Extra;
  constexpr int P = kPack<T>;
  Op op(parameters);
  const RowLayout& layout = parameters.layout;
  const int lanes = layout.lanes, classes = layout.classes, capacity = layout.capacity;
  const int width = blockDim.x >> log2Exact(lanes), column = threadIdx.x & (width - 1);
  const int lane = threadIdx.x >> log2Exact(width);
  const int slots = (capacity * (layout.group ? int(layout.group * layout.inner) : width) + 2 * P - 1) & -P;
  T* values = dynamicShared<T>();
  Extra* extras = reinterpret_cast<Extra*>(values + slots);
  Sums* exchange = reinterpret_cast<Sums*>(extras + (Op::kHasExtra ? slots : 0));
  const ClassWalk walk = planWalk<T>(layout, width, column, lane);
  const Index tiles = layout.group ? divideUp(layout.outer, layout.group)
                                   : layout.outer * divideUp<Index>(layout.inner, width);

  for (Index index = blockIdx.x; index < tiles; index += gridDim.x) {
    const RowTile<T> tile(layout, width, index);
    const bool isReal = column < tile.positions;
    const auto stage = [&](int first) {
      __syncthreads();
      tile.forEachPiece(
          layout, width, first, least(classes - first, capacity), isAligned(op.input()),
          [&](int slot, Index at) {
            copyAsync(reinterpret_cast<uint4*>(values + slot),
                      reinterpret_cast<const uint4*>(op.input() + at));
            op.stageExtra(extras + slot, at);
          },
          [&](int slot, Index at) {
            copyAsync(values + slot, op.input() + at);
            if constexpr (Op::kHasExtra) extras[slot] = op.loadExtra(at);
          });
    };
    const auto walkLength = [&](int first) {
      if (!isReal) return 0;
      return layout.group ? walk.end - walk.begin
                          : (least(classes - first, capacity) - lane + lanes - 1) >> log2Exact(lanes);
    };
    const auto extraAt = [&](int slot) { return Op::kHasExtra ? widen(extras[slot]) : C(0); };

    stage(0);
    auto row = isReal ? op.begin(tile.firstPosition + column) : typename Op::Row{};
    const bool isLeader = isReal && lane == 0;
    Sums sums = Sums::empty();
    C picked = 0;
    int first = 0;
    for (;; first += capacity) {
      awaitCopies();
      __syncthreads();
      if (isLeader && unsigned(row.picked - first) < unsigned(capacity)) {
        picked = widen(values[tile.skew + walk.origin + (row.picked - first) * walk.stride]);
      }
      if constexpr (Sums::kShifted) {
        C highest = sums.max;
        walk.forEach(walkLength(first), tile.skew,
                     [&](int slot, int) { highest = fmax(highest, widen(values[slot])); });
        sums.raise(highest);
      }
      Sums round = Sums::empty(sums.max);
      walk.forEach(walkLength(first), tile.skew,
                   [&](int slot, int c) { op.add(round, widen(values[slot]), extraAt(slot), first + c); });
      sums.addLevel(round);
      if (classes - first <= capacity) break;
      stage(first + capacity);
    }
    if (lanes > 1) mergeAcrossLanes(sums, exchange, lanes, width, column);
    op.finish(row, sums, picked, tile.firstPosition + column, isLeader);
    if (!op.out()) continue;

    for (;; first -= capacity) {
      walk.forEach(walkLength(first), tile.skew, [&](int slot, int c) {
        values[slot] = narrow<T>(op.emit(row, widen(values[slot]), extraAt(slot), first + c));
      });
      __syncthreads();
      tile.forEachPiece(
          layout, width, first, least(classes - first, capacity), isAligned(op.out()),
          [&](int slot, Index at) {
            *reinterpret_cast<uint4*>(op.out() + at) = *reinterpret_cast<uint4*>(values + slot);
          },
          [&](int slot, Index at) { op.out()[at] = values[slot]; });
      if (first == 0) break;
      stage(first - capacity);
      awaitCopies();
      __syncthreads();
    }
  }
  op.end();
}
