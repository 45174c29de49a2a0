#pragma once

#include "loss.cuh"

enum LabelKind { kIgnored = -1, kBackground = -2, kFaulty = -3 };

// @arguments
struct Labels {
  Typed values;
  Index count;
  Index classes;
  Index ignoreIndex;
  // Equal to ignoreIndex for a loss that has no background.
  Index backgroundIndex;
  // In the compute dtype, or null.
  const void* weights;
  // What a label that is not ignored adds to the divisor where there are no weights.
  double unitWeight;

  // A class, or a LabelKind.
  DEVICE int classify(Index value) const {
    if (value == ignoreIndex) return kIgnored;
    if (value == backgroundIndex) return kBackground;
    return static_cast<unsigned long long>(value) < static_cast<unsigned long long>(classes) ? int(value)
                                                                                             : kFaulty;
  }

  DEVICE int check(Index position, Index value, Fault* fault) const {
    const int label = classify(value);
    if (label == kFaulty) recordFault(fault, position, value);
    return label;
  }

  DEVICE int read(Index position, Fault* fault) const {
    return check(position, values.integer(position), fault);
  }

  // Positions from `end` on read as ignored. `first` is before `end`.
  template <int N>
  DEVICE Run<Index, N> batch(Index first, Index step, Index end) const {
    Run<Index, N> found = values.integers<N>([&](int i) { return least(first + i * step, end - 1); });
#pragma unroll
    for (int i = 1; i < N; i++) {
      if (first + i * step >= end) found.at[i] = ignoreIndex;
    }
    return found;
  }

  template <class C>
  DEVICE C weight(int label) const {
    return weights ? static_cast<const C*>(weights)[label] : C(1);
  }

  DEVICE bool isScored(Index value) const {
    return (value != ignoreIndex) & ((value == backgroundIndex) | (value + 0ull < classes + 0ull));
  }

  // One thread's part of the weight of the positions from `start` to `end`, which a block shares.
  template <class C>
  DEVICE double sumWeights(Index start, Index end) const {
    Total<C> total;
    for (Index position = start + threadIdx.x; position < end; position += 4 * blockDim.x) {
      const auto found = batch<4>(position, blockDim.x, end);
#pragma unroll
      for (int i = 0; i < 4; i++) {
        if (isScored(found.at[i])) total.add(weight<C>(classify(found.at[i])));
      }
    }
    return total.value() * unitWeight;
  }

  // A mean's gradient needs its divisor first. Few labels are counted again by each block, which saves a
  // launch.
  template <class C>
  DEVICE GradientScale<C> gradientScale(const Reduction& reduction, bool wantsGrad) const {
    const bool counts = wantsGrad && reduction.isCounted;
    return GradientScale<C>(reduction, counts ? blockSum(sumWeights<C>(0, count)) : 1);
  }
};

// The sums of nllLoss and crossEntropy.
template <class C>
struct ClassLossTotals {
  const GridSum gridSum;
  Total<C> loss, weight;

  DEVICE explicit ClassLossTotals(const Reduction& reduction, bool isWanted = true)
      : gridSum(reduction.sums, isWanted) {}

  DEVICE void add(const Reduction& reduction, Index position, C term, C termWeight) {
    if (C* losses = reduction.unreducedLoss<C>()) losses[position] = term;
    loss.add(term);
    weight.add(termWeight);
  }

  DEVICE void store(const Reduction& reduction, C* totalWeight) const {
    if (!reduction.wantsSum() && !totalWeight) return;
    double lossSum = loss.value(), weightSum = weight.value();
    if (!gridSum.finish(reduction.sums, lossSum, weightSum)) return;
    reduction.storeSum<C>(lossSum, weightSum);
    if (totalWeight) *totalWeight = C(weightSum);
    if (reduction.isCounted) reduction.sums->divisor = weightSum;
  }
};
