#pragma once

#include "row-op.cuh"

// A walk takes `Chunk` neighbouring classes an access. One that `Wraps` starts at its `turn` and comes round.
template <int Chunk, bool Strided, bool Wraps>
struct WalkStyle {};

// The classes begin + i · step of one position, which one thread walks. Class c lies at origin + c · stride.
struct ClassWalk {
  int origin, stride, begin, count, step, turn;

  // All of a batch's `load` steps come before its `use` steps, so that they are in flight together.
  template <int V, bool Strided, bool Wraps, class Load, class Use>
  DEVICE void forEachChunk(WalkStyle<V, Strided, Wraps>, int length, Load load, Use use) const {
    constexpr int kBatch = V >= 8 ? 1 : V >= 4 ? 2 : 4;
    const int classStep = Strided ? step : 1, slotStep = Strided ? step * stride : 1;
    const int base = origin + begin * (Strided ? stride : 1);
    int i = Wraps ? turn : 0, left = length;
    const auto next = [&] {
      const int now = i;
      i += V;
      if (Wraps && i == length) i = 0;
      return now;
    };
#pragma unroll 1
    for (; left >= kBatch * V; left -= kBatch * V) {
      int at[kBatch];
      decltype(load(0)) chunks[kBatch];
#pragma unroll
      for (int k = 0; k < kBatch; k++) chunks[k] = load(base + (at[k] = next()) * slotStep);
#pragma unroll
      for (int k = 0; k < kBatch; k++) use(chunks[k], base + at[k] * slotStep, begin + at[k] * classStep);
    }
#pragma unroll 1
    for (; kBatch > 1 && left > 0; left -= V) {
      const int at = next();
      use(load(base + at * slotStep), base + at * slotStep, begin + at * classStep);
    }
  }

  template <class Op, int V>
  struct Chunk {
    Run<Compute<typename Op::Value>, V> x, extra;

    DEVICE static Chunk at(const typename Op::Value* values, const typename Op::Extra* extras, int slot) {
      Chunk chunk{loadRun<V>(values + slot), {}};
      if constexpr (Op::kHasExtra) chunk.extra = loadRun<V>(extras + slot);
      return chunk;
    }
  };

  template <int V, bool Strided, bool Wraps, class Op, class T, class Extra, class Sums>
  DEVICE void accumulate(WalkStyle<V, Strided, Wraps> style, const Op& op, const T* values,
                         const Extra* extras, int length, int first, Sums& sums) const {
    if constexpr (Sums::kShifted) {
      auto highest = searchStart(op, sums);
      forEachChunk(
          style, length, [&](int slot) { return loadRun<V>(values + slot); },
          [&](const auto& x, int, int) {
#pragma unroll
            for (int j = 0; j < V; j++) highest = fmax(highest, x.at[j]);
          });
      raiseTo(op, sums, highest);
    }
    Sums round = Sums::empty(sums.max);
    forEachChunk(
        style, length, [&](int slot) { return Chunk<Op, V>::at(values, extras, slot); },
        [&](const auto& chunk, int, int c) {
#pragma unroll
          for (int j = 0; j < V; j++) op.add(round, chunk.x.at[j], chunk.extra.at[j], first + c + j);
        });
    sums.addLevel(round);
  }

  template <int V, bool Strided, bool Wraps, class Op, class T, class Extra>
  DEVICE void emit(WalkStyle<V, Strided, Wraps> style, const Op& op, const typename Op::Row& row, T* values,
                   const Extra* extras, int length, int first) const {
    forEachChunk(
        style, length, [&](int slot) { return Chunk<Op, V>::at(values, extras, slot); },
        [&](auto chunk, int slot, int c) {
#pragma unroll
          for (int j = 0; j < V; j++) {
            const auto value = op.emit(row, chunk.x.at[j], chunk.extra.at[j], first + c + j);
            chunk.x.at[j] = row.isConstant ? op.amend(row, 0, -1) : value;
          }
          storeRun(values + slot, chunk.x);
        });
  }
};
