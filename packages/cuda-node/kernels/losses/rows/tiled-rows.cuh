// Short rows, and classes that are not the last axis. A block moves a tile of many positions in whole packs,
// and a thread or a few walk each position in shared memory. A thread refills the very slots that it has just
// stored, unless the tile `movesSlots`, so the next tile's loads wait for no barrier.
#pragma once

#include "class-walk.cuh"

// A tile of whole [classes, inner] slabs: one flat range, which starts on a pack.
template <class T>
struct SlabTiles {
  static constexpr int P = kPack<T>;
  static constexpr bool kHasRounds = false;
  const RowLayout& layout;
  Index slab;

  DEVICE explicit SlabTiles(const RowLayout& rows, int) : layout(rows), slab(blockIdx.x * rows.group) {}
  DEVICE bool isDone() const { return slab >= layout.outer; }
  DEVICE void advance() { slab += gridDim.x * layout.group; }
  DEVICE Index firstPosition() const { return slab * layout.inner; }
  DEVICE int positions() const { return clampCount(layout.outer - slab, layout.group) * int(layout.inner); }
  DEVICE int slots() const { return int(layout.group) * int(layout.inner) * int(layout.classes); }
  DEVICE static int lead(int) { return 0; }
  // A last tile ends in single elements.
  DEVICE bool movesSlots() const { return layout.outer - slab < layout.group; }

  // Calls one of the two with each of the thread's pieces: its place in shared memory, and in the tensor.
  template <class OnPack, class OnElement>
  DEVICE void forEachPiece(int, bool aligned, OnPack onPack, OnElement onElement) const {
    const int end = positions() * int(layout.classes), packed = aligned ? end & -P : 0;
    const Index start = firstPosition() * layout.classes;
#pragma unroll 1
    for (int i = threadIdx.x * P; i < packed; i += blockDim.x * P) onPack(i, start + i);
#pragma unroll 1
    for (int i = packed + threadIdx.x; i < end; i += blockDim.x) onElement(i, start + i);
  }

  DEVICE ClassWalk plan(int column, int lane) const {
    const int classes = layout.classes, inner = layout.inner, index = column / inner;
    const int chunk = inner == 1 ? least(P, classes & -classes) : 1;
    const int each = divideUp(classes, int(layout.lanes) * greatest(chunk, 1)) * chunk;
    const int begin = least(classes, lane * each), count = least(classes - begin, each);
    // Slabs whose size shares a large factor with the banks' width would meet in one, so each starts
    // elsewhere.
    const int slabBytes = classes * inner * sizeof(T) | 128, commonBytes = slabBytes & -slabBytes;
    const int turn = inner == 1 ? (index & 7) * commonBytes / 128 * P : (index & 31) * commonBytes / 128;
    return {index * (classes - 1) * inner + column, inner, begin, count, 1, turn % greatest(count, 1)};
  }

  DEVICE int count(const ClassWalk& walk, int) const { return walk.count; }
  DEVICE bool owns(const ClassWalk& walk, int c) const {
    return unsigned(c - walk.begin) < unsigned(walk.count);
  }

  // A row moves in the widest accesses that divide it, which also puts a warp's rows on different banks.
  template <class Visit>
  DEVICE void withStyle(Visit visit) const {
    const int classes = layout.classes;
    if (layout.inner != 1) return visit(WalkStyle<1, true, true>{});
    if (classes % P == 0) return visit(WalkStyle<P, false, true>{});
    if constexpr (P > 4) {
      if (classes % 4 == 0) return visit(WalkStyle<4, false, false>{});
    }
    if constexpr (P > 2) {
      if (classes % 2 == 0) return visit(WalkStyle<2, false, false>{});
    }
    visit(WalkStyle<1, false, false>{});
  }
};

// A strip of `width` neighbouring positions from each class's plane, in rounds if the classes are many.
template <class T>
struct PlaneTiles {
  static constexpr int P = kPack<T>;
  static constexpr bool kHasRounds = true;
  const RowLayout& layout;
  const int width;
  // Where planes do not start on a pack, a row in shared memory is as far from one as it is in the tensor, so
  // most of it still moves in packs. The rows are then this much further apart, and start at `lead`.
  const int skew = width >= 16 * P ? layout.inner & (P - 1) : 0;
  Index slab = 0, column;

  DEVICE PlaneTiles(const RowLayout& rows, int tileWidth)
      : layout(rows), width(tileWidth), column(Index(blockIdx.x) * width) {
    carry();
  }
  DEVICE bool isDone() const { return slab >= layout.outer; }
  DEVICE void advance() {
    column += Index(gridDim.x) * width;
    carry();
  }
  DEVICE void carry() {
    if (column < layout.inner) return;
    const Index padded = greatest<Index>((layout.inner + width - 1) & -Index(width), 1),
                slabs = column / padded;
    slab += layout.inner ? slabs : layout.outer;
    column -= slabs * padded;
  }
  DEVICE Index firstPosition() const { return slab * layout.inner + column; }
  DEVICE int positions() const { return clampCount(layout.inner - column, width); }
  DEVICE int slots() const { return (int(layout.capacity) * pitch() + (skew ? 2 * P - 2 : P - 1)) & -P; }
  DEVICE int classesFrom(int first) const { return least(int(layout.classes) - first, int(layout.capacity)); }
  DEVICE int pitch() const { return width + skew; }
  DEVICE Index startOf(int first) const { return (slab * layout.classes + first) * layout.inner + column; }
  DEVICE int lead(int first) const { return skew ? startOf(first) & (P - 1) : 0; }
  DEVICE bool movesSlots() const { return skew; }

  template <class OnPack, class OnElement>
  DEVICE void forEachPiece(int first, bool aligned, OnPack onPack, OnElement onElement) const {
    const bool inPacks = aligned && (skew || ((int(layout.inner) | width) & (P - 1)) == 0);
    const int length = inPacks ? P : 1, widthBits = log2Exact(width), mine = threadIdx.x * length;
    const int rows = classesFrom(first), count = positions(), firstSlot = lead(first);
    const auto headOf = [&](int row) { return -(firstSlot + row * skew) & (P - 1); };
    // A thread's packs are a multiple of P rows apart, and so have one head.
    const int row = mine >> widthBits, rowStep = blockDim.x * length >> widthBits;
    const int offset = (mine & (width - 1)) + (inPacks ? headOf(row) : 0);
    const int end = offset + length <= count ? rows * pitch() + firstSlot : 0, step = rowStep * pitch();
    const Index tensorStep = rowStep * layout.inner;
    Index at = startOf(first) + row * layout.inner + offset;
    if (!inPacks) {
#pragma unroll 4
      for (int i = firstSlot + row * pitch() + offset; i < end; i += step, at += tensorStep) onElement(i, at);
      return;
    }
#pragma unroll 1
    for (int i = firstSlot + row * pitch() + offset; i < end; i += step, at += tensorStep) onPack(i, at);
    // What lies before a row's first pack, and after its last.
#pragma unroll 1
    for (int i = threadIdx.x; skew && i < rows * 2 * P; i += blockDim.x) {
      const int edgeRow = i / (2 * P), place = i % (2 * P), head = headOf(edgeRow);
      const int edge = place < P ? place : head + (greatest(count - head, 0) & -P) + place - P;
      if (edge < count && (place < head || place >= P))
        onElement(firstSlot + edgeRow * pitch() + edge, startOf(first + edgeRow) + edge);
    }
  }

  DEVICE ClassWalk plan(int tileColumn, int lane) const {
    return {tileColumn, pitch(), lane, 0, int(layout.lanes), 0};
  }
  DEVICE int count(const ClassWalk& walk, int first) const {
    return (classesFrom(first) - walk.begin + walk.step - 1) >> log2Exact(walk.step);
  }
  DEVICE bool owns(const ClassWalk& walk, int c) const { return (c & (walk.step - 1)) == walk.begin; }
  template <class Visit>
  DEVICE void withStyle(Visit visit) const {
    visit(WalkStyle<1, true, false>{});
  }
};

template <class Sums, class Rate>
DEVICE void mergeAcrossLanes(Sums& sums, Sums* exchange, int lanes, int width, int column, Rate rate) {
  exchange[threadIdx.x] = sums;
  __syncthreads();
  auto highest = sums.max;
#pragma unroll 2
  for (int lane = 0; Sums::kShifted && lane < lanes; lane++)
    highest = fmax(highest, exchange[lane * width + column].max);
  sums = Sums::empty(highest);
#pragma unroll 2
  for (int lane = 0; lane < lanes; lane++) {
    Sums other = exchange[lane * width + column];
    other.raise(highest, rate);
    sums.addLevel(other);
  }
}

template <template <class> class Tiles, class Op>
DEVICE void tiledRows(const typename Op::Arguments& args) {
  using T = typename Op::Value;
  using C = Compute<T>;
  using Sums = typename Op::Sums;
  using Extra = typename Op::Extra;
  Op op(args);
  const RowLayout& layout = args.layout;
  const int lanes = layout.lanes, classes = layout.classes, capacity = layout.capacity;
  const int width = blockDim.x >> log2Exact(lanes), column = threadIdx.x & (width - 1),
            lane = threadIdx.x >> log2Exact(width);
  Tiles<T> tile(layout, width);
  T* const values = dynamicShared<T>();
  Extra* const extras = reinterpret_cast<Extra*>(values + tile.slots());
  Sums* const exchange = reinterpret_cast<Sums*>(extras + (Op::kHasExtra ? tile.slots() : 0));
  const ClassWalk walk = tile.plan(column, lane);
  const bool aligned = isAligned(op.input()) && isAligned(op.out());
  const auto stage = [&](int first) {
    // Other threads may still be storing from these slots.
    if (tile.movesSlots()) __syncthreads();
    tile.forEachPiece(
        first, aligned,
        [&](int slot, Index at) {
          InputStaging<Op>::startPack(values + slot, op.input() + at);
          op.stageExtra(extras + slot, at);
        },
        [&](int slot, Index at) {
          InputStaging<Op>::startElement(values + slot, op.input() + at);
          if constexpr (Op::kHasExtra) extras[slot] = op.loadExtra(at);
        });
  };
  const auto awaitStage = [&](int first) {
    awaitCopies();
    if constexpr (InputStaging<Op>::kWidens)
      tile.forEachPiece(
          first, aligned, [&](int slot, Index) { InputStaging<Op>::finishPack(values + slot); },
          [](int, Index) {});
    __syncthreads();
  };

  for (; !tile.isDone(); tile.advance()) {
    const bool isReal = column < tile.positions();
    const Index position = tile.firstPosition() + column;
    stage(0);
    auto row = isReal ? op.begin(position) : typename Op::Row{};
    const auto holdsPicked = [&](int first) {
      return isReal && unsigned(row.picked - first) < unsigned(capacity) && row.picked >= 0;
    };
    const auto pickedSlot = [&](int first) {
      return tile.lead(first) + walk.origin + (row.picked - first) * walk.stride;
    };
    Sums sums = Sums::empty();
    C picked = 0;
    int first = 0;
    for (;; first += capacity) {
      awaitStage(first);
      if (holdsPicked(first)) picked = widen(values[pickedSlot(first)]);
      if constexpr (Op::kMasksPicked) {
        if (lanes > 1) __syncthreads();
        if (holdsPicked(first) && tile.owns(walk, row.picked - first)) maskLogit(values + pickedSlot(first));
      }
      tile.withStyle([&](auto style) {
        walk.accumulate(style, op, values + tile.lead(first), extras + tile.lead(first),
                        isReal ? tile.count(walk, first) : 0, first, sums);
      });
      if (!Tiles<T>::kHasRounds || classes - first <= capacity) break;
      __syncthreads();
      stage(first + capacity);
    }
    if (lanes > 1) mergeAcrossLanes(sums, exchange, lanes, width, column, op.rate());
    op.finish(row, sums, picked, position, isReal && lane == 0);
    if (!op.out()) {
      __syncthreads();
      continue;
    }

    for (;; first -= capacity) {
      tile.withStyle([&](auto style) {
        walk.emit(style, op, row, values + tile.lead(first), extras + tile.lead(first),
                  isReal ? tile.count(walk, first) : 0, first);
      });
      if (holdsPicked(first) && tile.owns(walk, row.picked - first)) {
        values[pickedSlot(first)] = narrow<T>(op.amend(row, op.emit(row, picked, 0, row.picked), row.picked));
      }
      __syncthreads();
      tile.forEachPiece(
          first, aligned,
          [&](int slot, Index at) { storeGlobal(op.out() + at, *reinterpret_cast<uint4*>(values + slot)); },
          [&](int slot, Index at) { op.out()[at] = values[slot]; });
      if (!Tiles<T>::kHasRounds || first == 0) break;
      stage(first - capacity);
      awaitStage(first - capacity);
    }
  }
  op.end();
}

template <class Op>
DEVICE void slabRows(const typename Op::Arguments& args) {
  tiledRows<SlabTiles, Op>(args);
}

template <class Op>
DEVICE void planeRows(const typename Op::Arguments& args) {
  tiledRows<PlaneTiles, Op>(args);
}
