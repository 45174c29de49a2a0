#pragma once

#include "loss.cuh"

enum LabelKind { kIgnored = -1, kBackground = -2, kFaulty = -3 };

struct Labels {
  Typed values;
  Index count;
  Index classes;
  Index ignoreIndex;
  // Equal to ignoreIndex for a loss that has no background.
  Index backgroundIndex;
  // In the compute dtype, or null.
  const void* weights;
  // What a kept label adds to the divisor where there are no weights.
  double unitWeight;

  // A class, or a LabelKind.
  DEVICE int classify(Index value) const {
    if (value == ignoreIndex) return kIgnored;
    if (value == backgroundIndex) return kBackground;
    return static_cast<unsigned long long>(value) < static_cast<unsigned long long>(classes) ? int(value)
                                                                                             : kFaulty;
  }

  DEVICE int read(Index position, Fault* fault) const {
    const Index value = values.integer(position);
    const int label = classify(value);
    if (label == kFaulty) recordFault(fault, position, value);
    return label;
  }

  template <class C>
  DEVICE C weight(int label) const {
    return weights ? static_cast<const C*>(weights)[label] : C(1);
  }

  // One thread's part of the total weight.
  template <class C>
  DEVICE double sumWeights(Index first, Index step) const {
    Total<C> total;
    for (Index position = first; position < count; position += 4 * step) {
      Index batch[4];
#pragma unroll
      for (int i = 0; i < 4; i++)
        batch[i] = position + i * step < count ? values.integer(position + i * step) : ignoreIndex;
#pragma unroll
      for (int i = 0; i < 4; i++) {
        const int label = classify(batch[i]);
        if (label >= 0 || label == kBackground) total.add(weight<C>(label));
      }
    }
    return total.value() * unitWeight;
  }

  // A mean's gradient needs its divisor first. Few labels are counted again by each block, which saves a
  // launch.
  template <class C>
  DEVICE GradientScale<C> gradientScale(const Reduction& reduction, bool wantsGrad) const {
    if (!wantsGrad || !reduction.isCounted) return GradientScale<C>(reduction, 1);
    return GradientScale<C>(reduction, blockSum(sumWeights<C>(threadIdx.x, blockDim.x)));
  }
};

// The sums of nllLoss and crossEntropy.
template <class C>
struct ClassLossTotals {
  Total<C> loss, weight;

  DEVICE void add(const Reduction& reduction, Index position, C term, C termWeight) {
    if (C* losses = reduction.unreducedLoss<C>()) losses[position] = term;
    loss.add(term);
    weight.add(termWeight);
  }

  DEVICE void store(const Reduction& reduction, C* totalWeight) const {
    if (!reduction.wantsSum() && !totalWeight) return;
    double lossSum = loss.value(), weightSum = weight.value();
    if (!gridSum(reduction.sums, lossSum, weightSum)) return;
    reduction.storeSum<C>(lossSum, weightSum);
    if (totalWeight) *totalWeight = C(weightSum);
  }
};
