#include "../losses/loss.cuh"
#include "lattice.cuh"

// @arguments
struct CtcLoss {
  Transcripts transcripts;
  Reduction reduction;
  bool dividesByLength, zeroInfinity;

  DEVICE double divisorOf(const Utterance& utterance) const {
    return dividesByLength ? greatest(utterance.length, 1) : 1;
  }
};

template <class C>
DEVICE void ctcCosts(const CtcLoss& args) {
  const GridSum gridSum(args.reduction.sums, args.reduction.wantsSum());
  Total<double> total;
  for (Index index = gridThread(); index < args.transcripts.batch; index += gridThreads()) {
    const Utterance& utterance = args.transcripts.utterances[index];
    const double cost = 0 - utterance.logProb;
    const double term = args.zeroInfinity && isinf(cost) ? 0 : cost / args.divisorOf(utterance);
    if (C* losses = args.reduction.unreducedLoss<C>()) losses[index] = term;
    total.add(term);
  }
  double sum = total.value(), unused = 0;
  if (args.reduction.wantsSum() && gridSum.finish(args.reduction.sums, sum, unused))
    args.reduction.storeSum<C>(sum, 0);
}

// @arguments
template <class T>
struct CtcGradientArguments {
  CtcLoss loss;
  PairsByClass byClass;
  const T* input;
  T* grad;
  // [batch, steps, pairs] of a blank's occupancy and a label's. The first `count` steps are frames.
  const void* occupancy;
  int32_t firstStep, steps, count;
};

// A warp takes a frame, whose gradient is its softmax less the occupancy of each class's states.
template <class T>
DEVICE void frameGradient(const CtcGradientArguments<T>& args, Index index, int step) {
  using C = Compute<T>;
  constexpr int kInFlight = 4;
  const Transcripts& all = args.loss.transcripts;
  const Utterance utterance = all.utterances[index];
  const GradientScale<C> scales(args.loss.reduction);
  const Index frame = index * all.frames + args.firstStep + step;
  T* const grad = args.grad + frame * all.classes;
  const bool isLive = args.firstStep + step < utterance.frames && !scales.isVoid;
  if (!isLive || !isfinite(utterance.logProb)) {
    const bool isNaN = utterance.isFaulty || (isLive && isnan(utterance.logProb));
    for (int c = laneIndex(); c < all.classes; c += 32) grad[c] = narrow<T>(isNaN ? notANumber<C>() : C(0));
    return;
  }

  const auto* occupancy =
      static_cast<const Run<C, 2>*>(args.occupancy) + (index * args.steps + step) * all.pairs;
  C blanks = 0, labels = 0;
#pragma unroll 4
  for (int pair = laneIndex(); pair <= utterance.length; pair += 32) {
    const Run<C, 2> both = occupancy[pair];
    blanks += both.at[0], labels += both.at[1];
  }
  blanks = warpSum(blanks), labels = warpSum(labels);
  const Frame<C> summary = static_cast<const Frame<C>*>(all.summaries)[frame];
  const C scale = scales.at(args.loss.reduction, index) / C(args.loss.divisorOf(utterance));
  // The occupancy adds up to 1 but for rounding.
  const C perExponential = scale / (1 + summary.excess), perOccupancy = scale / (blanks + labels);
  const T* const logits = args.input + frame * all.classes;
  const int2* const runs = args.byClass.runs + index * all.classes;
  const int* const order = args.byClass.order + index * all.pairs;
  for (int first = laneIndex(); first < all.classes; first += 32 * kInFlight) {
    T x[kInFlight];
    int2 run[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; i++) {
      if (first + 32 * i < all.classes) x[i] = logits[first + 32 * i], run[i] = runs[first + 32 * i];
    }
#pragma unroll
    for (int i = 0; i < kInFlight; i++) {
      const int c = first + 32 * i;
      if (c >= all.classes) break;
      C occupied = c == all.blank ? blanks : 0;
#pragma unroll 2
      for (int slot = run[i].x; slot < run[i].y; slot++) occupied += occupancy[order[slot]].at[1];
      grad[c] = narrow<T>(exponential(widen(x[i]) - summary.peak) * perExponential - occupied * perOccupancy);
    }
  }
}

template <class T>
DEVICE void ctcGradient(const CtcGradientArguments<T>& args) {
  for (Index task = gridThread() / 32; task < args.loss.transcripts.batch * args.count;
       task += gridThreads() / 32)
    frameGradient(args, task / args.count, task % args.count);
}

// @kernels LatticeArguments: sumPaths sumPathsInStrips
// @kernels CtcLoss: ctcCosts
// @kernels CtcGradientArguments: ctcGradient
KERNEL(ctcCosts_float32, 256, 4, CtcLoss, ctcCosts<float>)
KERNEL(ctcCosts_float64, 256, 4, CtcLoss, ctcCosts<double>)
#define CTC_LOSS(dtype, T)                                                                           \
  KERNEL(sumPaths_##dtype, kMostThreads, 1, LatticeArguments<T>, lattice<T, AllPaths, false>)        \
  KERNEL(sumPathsInStrips_##dtype, kMostThreads, 1, LatticeArguments<T>, lattice<T, AllPaths, true>) \
  KERNEL(ctcGradient_##dtype, 256, 4, CtcGradientArguments<T>, ctcGradient)
FOR_REAL_DTYPES(CTC_LOSS)
