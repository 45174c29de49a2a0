#pragma once

#include "cross-entropy-row.cuh"
#include "row-reduction.cuh"

// @arguments
template <class T>
struct CrossEntropyArguments {
  RowLayout layout;
  Reduction reduction;
  Labels labels;
  Adjustments adjustments;
  Typed probabilities;
  const T* input;
  T* grad;
  Compute<T>* totalWeight;
  // 1 - smoothing, and smoothing / classes.
  double targetShare, uniformShare;
};

template <class T, Target Kind, bool Adjusts = false>
using CrossEntropy = CrossEntropyRow<T, Kind, Adjusts, CrossEntropyArguments<T>>;
