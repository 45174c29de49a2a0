// The mean's divisor, ahead of a gradient that needs it.
#include "common/labels.cuh"

struct CountLabels {
  Labels labels;
  GridSums* sums;
};

template <class C>
DEVICE void countLabels(const CountLabels& p) {
  double total = p.labels.sumWeights<C>(gridThread(), gridThreads()), unused = 0;
  if (gridSum(p.sums, total, unused)) p.sums->divisor = total;
}

KERNEL(countLabels_float32, 512, 4, CountLabels, countLabels<float>)
KERNEL(countLabels_float64, 512, 2, CountLabels, countLabels<double>)
