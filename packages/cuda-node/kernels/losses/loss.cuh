// What every loss does with its terms: scale their gradients, and reduce them.
#pragma once

#include "../common/fault.cuh"
#include "../common/grid-sum.cuh"
#include "../common/typed.cuh"

// @arguments
struct Reduction {
  bool isReduced;
  // The divisor is the labels' total weight, and no earlier kernel has counted it.
  bool isCounted;
  Typed normalizer;
  Typed gradOutput;
  void* loss;
  GridSums* sums;
  Fault* fault;
  // These two stand in where the tensors above are null.
  double divisorValue;
  double gradOutputValue;
  double emptyMean;

  DEVICE double divisor(double counted) const {
    return isCounted ? counted : normalizer.memory ? loadScalar(normalizer) : divisorValue;
  }

  DEVICE bool wantsSum() const { return isReduced && loss; }

  template <class C>
  DEVICE C* unreducedLoss() const {
    return isReduced ? nullptr : static_cast<C*>(loss);
  }

  // For the thread that GridSum picks.
  template <class C>
  DEVICE void storeSum(double sum, double counted, bool hasFailed = false) const {
    if (!wantsSum()) return;
    const double by = divisor(counted);
    *static_cast<C*>(loss) =
        hasFailed || hasFault(fault) ? notANumber<C>() : C(by == 0 ? emptyMean : sum / by);
  }
};

template <class C>
struct GradientScale {
  C shared;
  // The divisor is 0, which makes every gradient exactly 0.
  bool isVoid;

  DEVICE explicit GradientScale(const Reduction& reduction, double counted = 0) {
    const bool isOnDevice = reduction.isReduced && reduction.gradOutput.memory;
    const double gradOutput = isOnDevice ? loadScalar(reduction.gradOutput) : reduction.gradOutputValue;
    const double divisor = reduction.divisor(counted);
    isVoid = divisor == 0;
    shared = isVoid ? C(0) : C(gradOutput / divisor);
  }

  DEVICE static bool varies(const Reduction& reduction) {
    return !reduction.isReduced && reduction.gradOutput.memory;
  }

  DEVICE C at(const Reduction& reduction, Index term) const {
    return varies(reduction) ? loadAs<C>(reduction.gradOutput, term) : shared;
  }
};
