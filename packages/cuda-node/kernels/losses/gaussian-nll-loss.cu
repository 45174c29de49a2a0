#include "../common/axes.cuh"
#include "../common/pack.cuh"
#include "loss.cuh"

// @arguments
template <class T>
struct Gaussian {
  using C = Compute<T>;
  Reduction reduction;
  const T* input;
  const T* target;
  T* grad;
  // Null for a number.
  Typed variance;
  void* gradVariance;
  double varianceValue, eps, constant;

  DEVICE C varianceAt(Index at) const {
    if (!variance.memory) return C(varianceValue);
    if (sizeof(T) == 2 && variance.dtype != kFloat32)
      return widen(static_cast<const T*>(variance.memory)[at]);
    return static_cast<const C*>(variance.memory)[at];
  }

  DEVICE void storeGradVariance(Index at, double value) const {
    if (sizeof(T) == 2 && variance.dtype != kFloat32)
      static_cast<T*>(gradVariance)[at] = narrow<T>(C(value));
    else
      static_cast<C*>(gradVariance)[at] = C(value);
  }
};

// What one variance gives to each element that it serves. A negative one makes all of it NaN.
template <class C, bool IsLog>
struct Spread {
  // The square root of the range of C.
  static constexpr C kFar = C(sizeof(C) == 4 ? 0x1p64 : 0x1p512);
  // 1 / variance is rescale · inverse, which are both in range even where their product is not.
  C rescale, inverse, offset;
  bool isFaulty;

  template <class T>
  DEVICE Spread(const Gaussian<T>& args, C variance) : isFaulty(!IsLog && variance < 0) {
    C logarithm = variance;
    if (IsLog) {
      rescale = inverse = exp(C(-0.5) * variance);
    } else {
      const C clamped = isFaulty ? notANumber<C>() : variance < C(args.eps) ? C(args.eps) : variance;
      rescale = clamped < 1 / kFar ? kFar : clamped > kFar ? 1 / kFar : C(1);
      inverse = quickReciprocal(clamped * rescale);
      if (args.reduction.loss) logarithm = log(clamped);
    }
    offset = C(0.5) * logarithm + C(args.constant);
  }
};

template <class C>
struct Element {
  C loss, gradient, gradVariance;

  template <bool IsLog>
  DEVICE Element(C difference, const Spread<C, IsLog>& spread, C scale, bool isVoid) {
    // exp(-ln v) may overflow, which an exact prediction must not feel.
    const bool isExact = IsLog && difference == 0, isZero = isVoid && !spread.isFaulty;
    const C slope = difference * spread.inverse, rescaled = scale * spread.rescale;
    const C halfSquare = isExact ? C(0) : slope * (difference * (C(0.5) * spread.rescale));
    loss = spread.offset + halfSquare;
    gradient = isZero || isExact ? C(0) : rescaled * slope;
    gradVariance =
        isZero ? C(0) : (IsLog ? scale : rescaled) * (C(0.5) - halfSquare) * (IsLog ? C(1) : spread.inverse);
  }
};

// @arguments
template <class T>
struct GaussianFlatArguments {
  Gaussian<T> common;
  Index size;
};

// The target has the input's shape, and the variance either has it too or is one value.
template <bool VarianceVaries, bool IsLog, class T>
DEVICE void gaussianFlat(const GaussianFlatArguments<T>& parameters) {
  using C = Compute<T>;
  constexpr int P = kPack<T>, kInFlight = sizeof(T) == 4 ? 2 : 1, kStride = 256 * P;
  const Gaussian<T>& args = parameters.common;
  const Reduction& reduction = args.reduction;
  const GradientScale<C> scale(reduction);
  const C oneVariance = VarianceVaries ? C(1) : args.varianceAt(0);
  const Spread<C, IsLog> oneSpread(args, oneVariance);
  if (oneSpread.isFaulty && threadIdx.x == 0) recordFault(reduction.fault, 0, double(oneVariance));
  const GridSum gridSum(reduction.sums);
  Total<C> loss, gradVariance;

  for (Index first = Index(blockIdx.x) * kStride * kInFlight + threadIdx.x * P; first < parameters.size;
       first += gridThreads() * P * kInFlight) {
    uint4 inputs[kInFlight], targets[kInFlight], variances[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; k++) {
      const Index at = first + k * kStride;
      const int count = clampCount(parameters.size - at, P);
      inputs[k] = loadPack(args.input + at, count);
      targets[k] = loadPack(args.target + at, count);
      variances[k] =
          VarianceVaries ? loadPack(static_cast<const T*>(args.variance.memory) + at, count) : uint4{};
    }
#pragma unroll
    for (int k = 0; k < kInFlight; k++) {
      const Index at = first + k * kStride;
      const int count = clampCount(parameters.size - at, P);
      const bool scaleVaries = scale.varies(reduction);
      const Values<T> scales = scaleVaries ? loadRunAs<C, P>(reduction.gradOutput, at, count) : Values<T>{};
      Values<T> x = unpack<T>(inputs[k]), t = unpack<T>(targets[k]), v = unpack<T>(variances[k]);
      C lossSum = 0, gradVarianceSum = 0;
#pragma unroll
      for (int i = 0; i < P; i++) {
        const Spread<C, IsLog> spread = VarianceVaries ? Spread<C, IsLog>(args, v.at[i]) : oneSpread;
        if (VarianceVaries && spread.isFaulty) recordFault(reduction.fault, at + i, double(v.at[i]));
        const Element<C> element(x.at[i] - t.at[i], spread, scaleVaries ? scales.at[i] : scale.shared,
                                 scale.isVoid);
        x.at[i] = element.gradient;
        t.at[i] = element.loss;
        v.at[i] = element.gradVariance;
        if (i < count) {
          lossSum += element.loss;
          gradVarianceSum += element.gradVariance;
        }
      }
      loss.add(lossSum);
      if (!VarianceVaries) gradVariance.add(gradVarianceSum);
      if (C* losses = reduction.unreducedLoss<C>()) storeValues(losses + at, t, count);
      if (args.grad) storePack(args.grad + at, pack<T>(x), count);
      if (VarianceVaries && args.gradVariance)
        storePack(static_cast<T*>(args.gradVariance) + at, pack<T>(v), count);
    }
  }
  const bool sumsGradVariance = !VarianceVaries && args.gradVariance;
  double lossSum = loss.value(), gradVarianceSum = gradVariance.value();
  if (!(reduction.wantsSum() || sumsGradVariance) ||
      !gridSum.finish(reduction.sums, lossSum, gradVarianceSum))
    return;
  reduction.storeSum<C>(lossSum, 0);
  if (sumsGradVariance) args.storeGradVariance(0, gradVarianceSum);
}

// @arguments
template <class T>
struct GaussianBroadcastArguments {
  Gaussian<T> common;
  Teams teams;
  // The input's and the target's strides along the axes where the variance moves, and along the rest.
  Axes<2> varying, summed;
  // With few variances, each one's elements are split among this many blocks, whose sums go to `partials`.
  Index splits;
  double* partials;
};

// A team takes a variance and every element that it serves, so its gradient is summed in the same pass.
template <bool IsLog, class T>
DEVICE void gaussianBroadcast(const GaussianBroadcastArguments<T>& parameters) {
  using C = Compute<T>;
  constexpr int kInFlight = 4;
  const auto& [args, teams, varying, summed, splits, partials] = parameters;
  const Reduction& reduction = args.reduction;
  const GradientScale<C> scale(reduction);
  const Index groups = divideUp<Index>(varying.size, teams.count()), step = teams.lanes * splits;
  const GridSum gridSum(reduction.sums, reduction.wantsSum());
  Total<C> loss;

  for (Index task = blockIdx.x; task < groups * splits; task += gridDim.x) {
    const Index split = task / groups, index = (task - split * groups) * teams.count() + teams.team();
    const bool isReal = index < varying.size;
    const C variance = isReal ? args.varianceAt(index) : C(1);
    const Spread<C, IsLog> spread(args, variance);
    if (spread.isFaulty) recordFault(reduction.fault, index, double(variance));
    Index origin[2] = {};
    if (summed.size > 0) varying.advance(index, origin);
    Total<C> gradVariance;
    for (Index first = split * teams.lanes + teams.lane(); isReal && first < summed.size;
         first += kInFlight * step) {
      Index places[kInFlight];
      T inputs[kInFlight], targets[kInFlight];
      C lossSum = 0, gradVarianceSum = 0;
#pragma unroll
      for (int k = 0; k < kInFlight; k++) {
        Index at[2] = {origin[0], origin[1]};
        summed.advance(first + k * step < summed.size ? first + k * step : first, at);
        places[k] = at[0];
        inputs[k] = args.input[at[0]];
        targets[k] = args.target[at[1]];
      }
#pragma unroll
      for (int k = 0; k < kInFlight; k++) {
        if (first + k * step >= summed.size) break;
        const Element<C> element(widen(inputs[k]) - widen(targets[k]), spread, scale.at(reduction, places[k]),
                                 scale.isVoid);
        lossSum += element.loss;
        gradVarianceSum += element.gradVariance;
        if (C* losses = reduction.unreducedLoss<C>()) losses[places[k]] = element.loss;
        if (args.grad) args.grad[places[k]] = narrow<T>(element.gradient);
      }
      loss.add(lossSum);
      gradVariance.add(gradVarianceSum);
    }
    if (!args.gradVariance) continue;
    const double sum = teams.sum(spread.isFaulty ? notANumber<double>() : gradVariance.value());
    if (!isReal || teams.lane() != 0) continue;
    if (splits == 1)
      args.storeGradVariance(index, sum);
    else
      partials[index * splits + split] = sum;
  }
  double lossSum = loss.value(), unused = 0;
  if (reduction.wantsSum() && gridSum.finish(reduction.sums, lossSum, unused))
    reduction.storeSum<C>(lossSum, 0);
}

// A warp adds up one variance's splits.
template <class T>
DEVICE void gaussianMergeSplits(const GaussianBroadcastArguments<T>& args) {
  for (Index index = gridThread() / 32; index < args.varying.size; index += gridThreads() / 32) {
    double sum = 0;
    for (Index split = laneIndex(); split < args.splits; split += 32)
      sum += args.partials[index * args.splits + split];
    sum = warpSum(sum);
    if (laneIndex() == 0) args.common.storeGradVariance(index, sum);
  }
}

// @kernels GaussianFlatArguments: gaussianOneVariance gaussianElementwise
// @kernels GaussianFlatArguments: gaussianLogOneVariance gaussianLogElementwise
// @kernels GaussianBroadcastArguments: gaussianBroadcast gaussianLogBroadcast gaussianMergeSplits
#define GAUSSIAN_KERNEL(name, T, ...) KERNEL(name, 256, sizeof(T) == 8 ? 3 : 4, __VA_ARGS__)
#define GAUSSIAN_FORM(name, IsLog, dtype, T)                                                          \
  GAUSSIAN_KERNEL(name##OneVariance_##dtype, T, GaussianFlatArguments<T>, gaussianFlat<false, IsLog>) \
  GAUSSIAN_KERNEL(name##Elementwise_##dtype, T, GaussianFlatArguments<T>, gaussianFlat<true, IsLog>)  \
  KERNEL(name##Broadcast_##dtype, 256, 3, GaussianBroadcastArguments<T>, gaussianBroadcast<IsLog>)
#define GAUSSIAN_NLL_LOSS(dtype, T)          \
  GAUSSIAN_FORM(gaussian, false, dtype, T)   \
  GAUSSIAN_FORM(gaussianLog, true, dtype, T) \
  GAUSSIAN_KERNEL(gaussianMergeSplits_##dtype, T, GaussianBroadcastArguments<T>, gaussianMergeSplits)
FOR_REAL_DTYPES(GAUSSIAN_NLL_LOSS)
