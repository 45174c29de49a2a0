// The mean's divisor, ahead of a gradient that needs it.
#include "labels.cuh"

// @arguments
struct CountLabelsArguments {
  Labels labels;
  GridSums* sums;
};

constexpr int kThreads = 256, kInFlight = 8, kTile = kThreads * kInFlight;

template <class C>
DEVICE void countLabels(const CountLabelsArguments& args) {
  const Labels& labels = args.labels;
  const GridSum gridSum(args.sums);
  Total<double> weight;
  // From the end, so that L2 is left with the labels that the gradient reads first.
  for (Index start = (divideUp<Index>(labels.count, kTile) - 1 - blockIdx.x) * kTile; start >= 0;
       start -= Index(gridDim.x) * kTile) {
    if (labels.weights || start + kTile > labels.count) {
      weight.add(labels.sumWeights<C>(start, least(start + kTile, labels.count)));
      continue;
    }
    // The gradient waits for this kernel, whose instructions take as long as its loads.
    const auto values =
        labels.values.integers<kInFlight>([&](int i) { return start + threadIdx.x + i * kThreads; });
    int scored = 0;
#pragma unroll
    for (int i = 0; i < kInFlight; i++) scored += labels.isScored(values.at[i]);
    weight.add(scored * labels.unitWeight);
  }
  double total = weight.value(), unused = 0;
  if (gridSum.finish(args.sums, total, unused)) args.sums->divisor = total;
}

// @kernels CountLabelsArguments: countLabels
KERNEL(countLabels_float32, kThreads, 4, CountLabelsArguments, countLabels<float>)
KERNEL(countLabels_float64, kThreads, 4, CountLabelsArguments, countLabels<double>)
