// The mean's divisor, ahead of a gradient that needs it.
#include "common/labels.cuh"

struct CountLabels {
  Labels labels;
  GridSums* sums;
};

constexpr int kThreads = 256, kInFlight = 8, kTile = kThreads * kInFlight;

template <class C>
DEVICE void countLabels(const CountLabels& p) {
  const Labels& labels = p.labels;
  Total<double> weight;
  for (Index start = Index(blockIdx.x) * kTile; start < labels.count; start += Index(gridDim.x) * kTile) {
    if (labels.weights || start + kTile > labels.count) {
      weight.add(labels.sumWeights<C>(start, least(start + kTile, labels.count)));
      continue;
    }
    // The gradient waits for this kernel, whose instructions take as long as its loads.
    const auto values =
        labels.values.integers<kInFlight>([&](int i) { return start + threadIdx.x + i * kThreads; });
    int kept = 0;
#pragma unroll
    for (int i = 0; i < kInFlight; i++) kept += labels.isKept(values.at[i]);
    weight.add(kept * labels.unitWeight);
  }
  double total = weight.value(), unused = 0;
  if (gridSum(p.sums, total, unused)) p.sums->divisor = total;
}

KERNEL(countLabels_float32, kThreads, 4, CountLabels, countLabels<float>)
KERNEL(countLabels_float64, kThreads, 4, CountLabels, countLabels<double>)
