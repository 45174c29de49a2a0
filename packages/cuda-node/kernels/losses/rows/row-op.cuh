// The one row reduction, which every op over classes shares. An op says what to do with each element; the
// layouts of row-reduction.cuh say which thread sees which. They keep the data on chip between the pass that
// sums and the pass that writes, so that it is read once.
//
// An op has:
//   Value, Sums          the dtype that it writes and that shared memory holds, and its RowSums
//   Input                the dtype that it reads: Value, or 16 bits beside float
//   Extra, kHasExtra     a second operand of the input's shape, as shared memory holds it
//   input(), out()       out() is null if there is nothing to write
//   stageExtra, loadExtra    a pack of the second operand, and one element
//   begin(position)      a Row, whose `picked` is a class to fetch for finish, or negative
//   prefetch(position)   a hint that begin will be called
//   logit(x), rate()     the softmax is of logit(x) · rate(), where logit never falls as x rises
//   kMasksPicked         add sees -Infinity in place of the picked class
//   add(sums, x, extra, class)
//   finish(row, sums, pickedValue, position, isLeader)
//   emit(row, x, extra, class)
//   amend(row, value, class)    corrects what emit gave, for the picked class and a row that `isConstant`
//   end()                called by every thread of the grid
#pragma once

#include "../../common/pack.cuh"
#include "../../common/sum.cuh"

// @arguments
struct RowLayout {
  Index outer, classes, inner;
  // Threads of one block that share a position: a power of two.
  Index lanes;
  // What shared memory holds at once: packs a thread for long rows, classes for tiles.
  Index capacity;
  // Long rows: the blocks that share a row. Tiles: the whole [classes, inner] slabs in one.
  Index group;
};

// A rate of 1, which costs nothing.
struct UnitRate {};
template <class C>
DEVICE C operator*(C x, UnitRate) {
  return x;
}

// A sum in two parts, so that a near-certain class does not round the other classes away.
template <class C>
struct SplitSum {
  C top, others;

  DEVICE C total() const { return top + others; }
  DEVICE void add(bool isTop, C term) {
    if (isTop)
      top += term;
    else
      others += term;
  }
  DEVICE void add(const SplitSum& other) { *this = {top + other.top, others + other.others}; }
};

// Of soft targets q: mass = Σ q, and dot = Σ q (x - max).
template <class C, bool Soft>
struct TargetSums {
  SplitSum<C> mass;
  C dot;
};
template <class C>
struct TargetSums<C, false> {};

// If Shifted, sum = Σ exp(x - max), whose top part counts the classes at the maximum. Else it is a plain sum.
// An op that knows which class to keep apart has no top parts. src/ops/row-reduction.ts makes room for 3
// numbers, or for 6 with Soft targets.
template <class C, bool Shifted, bool Soft, bool HasTop = true>
struct RowSums : TargetSums<C, Soft> {
  static constexpr bool kShifted = Shifted;
  C max;
  SplitSum<C> sum;

  // The maximum starts finite, so that a masked logit gives exp(-inf), not exp(-inf + inf).
  DEVICE static RowSums empty(C max = lowestFinite<C>()) { return {{}, max, {}}; }

  template <class Rate = UnitRate>
  DEVICE void addLogit(C x, Rate rate = {}) {
    const C share = exponential((x - max) * rate);
    if (x == max)
      sum.top += 1;
    else
      sum.others += share;
  }

  // Σ exp(x - max) - 1, with no cancellation. NaN for a row with +Infinity, which has no softmax.
  DEVICE C excess() const { return sum.others + (sum.top - 1) + (max - max); }

  template <class Rate>
  DEVICE void raise(C higher, Rate rate) {
    if (!Shifted || higher == max) return;
    sum = {0, sum.total() * exponential((max - higher) * rate)};
    if constexpr (Soft) {
      this->mass = {0, this->mass.total()};
      this->dot += timesUnlessZero(this->mass.others, max - higher);
    }
    max = higher;
  }

  // Both have the same maximum.
  DEVICE void addLevel(const RowSums& other) {
    sum.add(other.sum);
    if constexpr (Soft) {
      this->mass.add(other.mass);
      this->dot += other.dot;
    }
  }

  template <class Rate>
  DEVICE void mergeLanes(int lanes, Rate rate) {
    if constexpr (Shifted) {
      C highest = max;
      for (int step = lanes >> 1; step > 0; step >>= 1) {
        highest = fmax(highest, __shfl_xor_sync(kWholeWarp, highest, step));
      }
      raise(highest, rate);
    }
    for (int step = lanes >> 1; step > 0; step >>= 1) {
      const auto partner = [step](C value) { return __shfl_xor_sync(kWholeWarp, value, step); };
      sum.add({HasTop ? partner(sum.top) : C(0), partner(sum.others)});
      if constexpr (Soft) {
        this->mass.add({HasTop ? partner(this->mass.top) : C(0), partner(this->mass.others)});
        this->dot += partner(this->dot);
      }
    }
  }
};

// Brings an op's input to shared memory. A narrower input lands in the first half of its pack, and the thread
// that staged it then widens it in place, so that its loads too are all in flight together.
template <class Op>
struct InputStaging {
  using T = typename Op::Value;
  using Input = typename Op::Input;
  static constexpr bool kWidens = sizeof(Input) < sizeof(T);

  DEVICE static void startPack(void* to, const Input* from) {
    using Bits = std::conditional_t<kWidens, uint2, uint4>;
    copyAsync(static_cast<Bits*>(to), reinterpret_cast<const Bits*>(from));
  }

  DEVICE static void startUnalignedPack(void* to, const Input* from) {
    *static_cast<uint4*>(to) = loadElements(from, kPack<T>);
  }

  // Follows awaitCopies.
  DEVICE static void finishPack(void* pack) {
    if constexpr (kWidens) {
      const uint4 bits = *static_cast<uint4*>(pack);
      *static_cast<uint4*>(pack) = bitCast<uint4>(widenRun<Input, 4>({{bits.x, bits.y}}));
    }
  }

  DEVICE static void startElement(T* to, const Input* from) {
    if constexpr (kWidens)
      *to = widen(*from);
    else
      copyAsync(to, from);
  }
};

template <class T>
DEVICE void maskLogit(T* logit) {
  *logit = narrow<T>(-Compute<T>(INFINITY));
  // It is read back as part of a wider type.
  asm volatile("" ::: "memory");
}

// What the search for the greatest of some elements starts from, and how its result then raises the sums.
template <class Op, class Sums>
DEVICE auto searchStart(const Op& op, const Sums& sums) {
  return std::is_same_v<decltype(op.rate()), UnitRate> ? sums.max : -decltype(sums.max)(INFINITY);
}
template <class Op, class Sums, class C>
DEVICE void raiseTo(const Op& op, Sums& sums, C highest) {
  const bool isPlain = std::is_same_v<decltype(op.rate()), UnitRate>;
  sums.raise(isPlain ? highest : fmax(sums.max, op.logit(highest)), op.rate());
}

// What an op without a second operand, or a final step, inherits.
template <class T>
struct RowOpDefaults {
  using Value = T;
  using Input = T;
  using Extra = T;
  static constexpr bool kHasExtra = false, kMasksPicked = false;
  DEVICE Compute<T> logit(Compute<T> x) const { return x; }
  DEVICE UnitRate rate() const { return {}; }
  DEVICE void stageExtra(Extra*, Index) const {}
  DEVICE Extra loadExtra(Index) const { return {}; }
  template <class Row>
  DEVICE Compute<T> amend(const Row&, Compute<T> value, int) const {
    return value;
  }
  DEVICE void prefetch(Index) const {}
  DEVICE void end() const {}
};
