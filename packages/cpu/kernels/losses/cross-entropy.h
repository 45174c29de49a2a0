#pragma once

#include "class-loss.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct CrossEntropy {
  ClassLoss classes;
  Typed probabilities;
  double smoothing;
};

void cross_entropy(Context& context, CrossEntropy& plan);

}  // namespace loglik::LOGLIK_ISA
