// What both forms of linearCrossEntropy hand to crossEntropy's row op.
#pragma once

#include "cross-entropy-row.cuh"

// @arguments
struct LinearLoss {
  Reduction reduction;
  Labels labels;
  Adjustments adjustments;
  // In the compute dtype.
  void* totalWeight;
  // 1 - smoothing, and smoothing / classes.
  double targetShare, uniformShare;
  bool wantsGrad;
};

template <class C, Target Kind, bool Adjusts>
struct LinearRow : CrossEntropyRow<C, Kind, Adjusts, LinearLoss> {
  using Base = CrossEntropyRow<C, Kind, Adjusts, LinearLoss>;

  DEVICE explicit LinearRow(const LinearLoss& loss) : Base(loss, loss.wantsGrad) {}

  // Of a finished row whose gradient does not depend on its features, which may then be NaN.
  DEVICE static bool isSkipped(const typename Base::Row& row) {
    return row.isConstant || (row.perExponential == 0 && (!Adjusts || row.apart == 0));
  }
};
