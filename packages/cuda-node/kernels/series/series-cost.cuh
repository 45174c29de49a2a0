#pragma once

#include "../common/sum.cuh"
#include "path-weights.cuh"

// What the updates of a series add up to.
struct SeriesCost {
  // The determinants are multiplied, which spares each step a logarithm.
  Weight<double> determinant{0, 1};
  Total<double> squares;
  double seen = 0;
  // 0, or the 1-based step of the first bad pivot. It is negated if that is not finite.
  Index failure = 0;

  // A lone series would wait out each branch, so there is none.
  DEVICE void add(double pivot, double square, bool counts, Index step) {
    const bool fails = !(pivot >= 0x1p-1022 & isfinite(pivot)) & failure == 0;
    failure = !fails ? failure : isfinite(pivot) ? step + 1 : -step - 1;
    const Weight<double> factor = splitExponent(counts ? pivot : 1),
                         product = splitExponent(determinant.minor * factor.minor);
    determinant = {determinant.major + (factor.major + product.major), product.minor};
    squares.add(counts ? square : 0);
    seen += counts;
  }

  DEVICE double value(double constant) const {
    return failure ? notANumber<double>()
                   : (AllPaths<double>::logOf(determinant) + squares.value()) / 2 + seen * constant;
  }
};
