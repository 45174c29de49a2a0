// The one row reduction, which crossEntropy, logSoftmax and its backward share. An op says what to do with
// each element; the layouts of rows.cuh say which thread sees which. They keep the data on chip
// between the pass that sums and the pass that writes, so that it is read once.
//
// An op has:
//   Value, Sums          its dtype, and its RowSums
//   Extra, kHasExtra     a second operand of the input's shape, as it is kept in shared memory
//   input(), out()       out() is null if there is nothing to write
//   stageExtra, loadExtra    a pack of the second operand, and one element
//   begin(position)      a Row, whose `picked` is a class to fetch for finish, or negative
//   add(sums, x, extra, class)
//   finish(row, sums, pickedValue, position, isLeader)
//   emit(row, x, extra, class)
//   amend(row, value, class)    corrects what emit gave, for the picked class and for a row that `isConstant`
//   end()                called by every thread of the grid
#pragma once

#include "../common/pack.cuh"
#include "../common/sum.cuh"

struct RowLayout {
  Index outer, classes, inner;
  // Threads of one block that share a position: a power of two.
  Index lanes;
  // What shared memory holds at once: packs a thread for long rows, classes for tiles.
  Index capacity;
  // Long rows: the blocks that share a row. Tiles: the whole [classes, inner] slabs in one.
  Index group;
};

// sum = Σ exp(x - max) if Shifted, or else a plain sum. With Soft targets q: mass = Σ q and dot = Σ q (x -
// max).
template <class C, bool Shifted, bool Soft>
struct RowSums {
  static constexpr bool kShifted = Shifted;
  C max, sum, mass, dot;

  // The maximum starts finite, so that a masked logit gives exp(-inf), not exp(-inf + inf).
  DEVICE static RowSums empty(C max = lowestFinite<C>()) { return {max, 0, 0, 0}; }

  DEVICE void raise(C higher) {
    if constexpr (Shifted) {
      sum *= exponential(max - higher);
      if (Soft && mass != 0) dot += mass * (max - higher);
      max = higher;
    }
  }

  // Both have the same maximum.
  DEVICE void addLevel(const RowSums& other) {
    sum += other.sum;
    if constexpr (Soft) {
      mass += other.mass;
      dot += other.dot;
    }
  }

  DEVICE void mergeLanes(int lanes) {
    if constexpr (Shifted) {
      C highest = max;
      for (int step = lanes >> 1; step > 0; step >>= 1) {
        highest = fmax(highest, __shfl_xor_sync(kWholeWarp, highest, step));
      }
      raise(highest);
    }
    sum = warpSum(sum, lanes);
    if constexpr (Soft) {
      mass = warpSum(mass, lanes);
      dot = warpSum(dot, lanes);
    }
  }
};

// What an op without a second operand, or a final step, inherits.
template <class T>
struct RowOpDefaults {
  using Value = T;
  using Extra = T;
  static constexpr bool kHasExtra = false;
  DEVICE void stageExtra(Extra*, Index) const {}
  DEVICE Extra loadExtra(Index) const { return {}; }
  template <class Row>
  DEVICE Compute<T> amend(const Row&, Compute<T> value, int) const {
    return value;
  }
  DEVICE void end() const {}
};
