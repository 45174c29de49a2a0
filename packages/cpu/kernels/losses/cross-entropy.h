#pragma once

#include "class-loss.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct Adjustments {
  // A `softcap` of 0 is none.
  double softcap, temperature, z_loss, gamma;

  // Whether there is more than a cap, which the staging of the logits applies.
  bool changes_terms() const { return temperature != 1 || z_loss != 0 || gamma != 0; }
};

// @arguments
struct CrossEntropy {
  ClassLoss classes;
  Typed probabilities;
  double smoothing;
  Adjustments adjustments;
};

void cross_entropy(Context& context, CrossEntropy& plan);

}  // namespace loglik::LOGLIK_ISA
