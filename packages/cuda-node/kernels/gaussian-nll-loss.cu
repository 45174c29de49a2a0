#include "common/axes.cuh"
#include "common/loss.cuh"
#include "common/pack.cuh"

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
    if (!variance.data) return C(varianceValue);
    if (sizeof(T) == 2 && variance.dtype != kFloat32) return widen(static_cast<const T*>(variance.data)[at]);
    return static_cast<const C*>(variance.data)[at];
  }

  DEVICE void storeGradVariance(Index at, double value) const {
    if (sizeof(T) == 2 && variance.dtype != kFloat32)
      static_cast<T*>(gradVariance)[at] = narrow<T>(C(value));
    else
      static_cast<C*>(gradVariance)[at] = C(value);
  }
};

// What one variance gives to each element that it serves. A negative one makes all of it NaN.
template <class C>
struct Spread {
  C inverse, offset;
  bool isFaulty;

  template <class T>
  DEVICE Spread(const Gaussian<T>& p, C variance) : isFaulty(variance < 0) {
    const C clamped = isFaulty ? notANumber<C>() : variance < C(p.eps) ? C(p.eps) : variance;
    inverse = 1 / clamped;
    offset = p.reduction.loss ? C(0.5) * log(clamped) + C(p.constant) : C(0);
  }
};

template <class C>
struct Element {
  C loss, gradient, gradVariance;

  DEVICE Element(C difference, const Spread<C>& spread, C scale, bool isVoid) {
    const C slope = difference * spread.inverse, square = difference * slope;
    const bool isZero = isVoid && !spread.isFaulty;
    loss = spread.offset + C(0.5) * square;
    gradient = isZero ? C(0) : scale * slope;
    gradVariance = isZero ? C(0) : C(0.5) * scale * spread.inverse * (1 - square);
  }
};

template <class T>
struct GaussianFlat {
  Gaussian<T> common;
  Index size;
};

// The target has the input's shape, and the variance either has it too or is one value.
template <bool VarianceVaries, class T>
DEVICE void gaussianFlat(const GaussianFlat<T>& parameters) {
  using C = Compute<T>;
  constexpr int P = kPack<T>, kInFlight = sizeof(T) == 4 ? 2 : 1, kStride = 256 * P;
  const Gaussian<T>& p = parameters.common;
  const Reduction& reduction = p.reduction;
  const GradientScale<C> scale(reduction);
  const C oneVariance = VarianceVaries ? C(1) : p.varianceAt(0);
  const Spread<C> oneSpread(p, oneVariance);
  if (oneSpread.isFaulty && threadIdx.x == 0) recordFault(reduction.fault, 0, double(oneVariance));
  Total<C> loss, gradVariance;

  for (Index first = Index(blockIdx.x) * kStride * kInFlight + threadIdx.x * P; first < parameters.size;
       first += gridThreads() * P * kInFlight) {
    uint4 inputs[kInFlight], targets[kInFlight], variances[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; k++) {
      const Index at = first + k * kStride;
      const int count = clampCount(parameters.size - at, P);
      inputs[k] = loadPack(p.input + at, count);
      targets[k] = loadPack(p.target + at, count);
      variances[k] = VarianceVaries ? loadPack(static_cast<const T*>(p.variance.data) + at, count) : uint4{};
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
        const Spread<C> spread = VarianceVaries ? Spread<C>(p, v.at[i]) : oneSpread;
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
      if (p.grad) storePack(p.grad + at, pack<T>(x), count);
      if (VarianceVaries && p.gradVariance)
        storePack(static_cast<T*>(p.gradVariance) + at, pack<T>(v), count);
    }
  }
  const bool sumsGradVariance = !VarianceVaries && p.gradVariance;
  double lossSum = loss.value(), gradVarianceSum = gradVariance.value();
  if (!(reduction.wantsSum() || sumsGradVariance) || !gridSum(reduction.sums, lossSum, gradVarianceSum))
    return;
  reduction.storeSum<C>(lossSum, 0);
  if (sumsGradVariance) p.storeGradVariance(0, gradVarianceSum);
}

template <class T>
struct GaussianBroadcast {
  Gaussian<T> common;
  Teams teams;
  // The input's and the target's strides along the axes where the variance moves, and along the rest.
  Axes<2> kept, summed;
  // With few variances, each one's elements are split among this many blocks, whose sums go to `partials`.
  Index splits;
  double* partials;
};

// A team takes a variance and every element that it serves, so its gradient is summed in the same pass.
template <class T>
DEVICE void gaussianBroadcast(const GaussianBroadcast<T>& parameters) {
  using C = Compute<T>;
  constexpr int kInFlight = 4;
  const auto& [p, teams, kept, summed, splits, partials] = parameters;
  const Reduction& reduction = p.reduction;
  const GradientScale<C> scale(reduction);
  const Index groups = divideUp<Index>(kept.size, teams.count()), step = teams.lanes * splits;
  Total<C> loss;

  for (Index task = blockIdx.x; task < groups * splits; task += gridDim.x) {
    const Index split = task / groups, index = (task - split * groups) * teams.count() + teams.team();
    const bool isReal = index < kept.size;
    const C variance = isReal ? p.varianceAt(index) : C(1);
    const Spread<C> spread(p, variance);
    if (spread.isFaulty) recordFault(reduction.fault, index, double(variance));
    Index origin[2] = {};
    if (summed.size > 0) kept.advance(index, origin);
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
        inputs[k] = p.input[at[0]];
        targets[k] = p.target[at[1]];
      }
#pragma unroll
      for (int k = 0; k < kInFlight; k++) {
        if (first + k * step >= summed.size) break;
        const Element<C> element(widen(inputs[k]) - widen(targets[k]), spread, scale.at(reduction, places[k]),
                                 scale.isVoid);
        lossSum += element.loss;
        gradVarianceSum += element.gradVariance;
        if (C* losses = reduction.unreducedLoss<C>()) losses[places[k]] = element.loss;
        if (p.grad) p.grad[places[k]] = narrow<T>(element.gradient);
      }
      loss.add(lossSum);
      gradVariance.add(gradVarianceSum);
    }
    if (!p.gradVariance) continue;
    const double sum = teams.sum(spread.isFaulty ? notANumber<double>() : gradVariance.value());
    if (!isReal || teams.lane() != 0) continue;
    if (splits == 1)
      p.storeGradVariance(index, sum);
    else
      partials[index * splits + split] = sum;
  }
  double lossSum = loss.value(), unused = 0;
  if (reduction.wantsSum() && gridSum(reduction.sums, lossSum, unused)) reduction.storeSum<C>(lossSum, 0);
}

// A warp adds up one variance's splits.
template <class T>
DEVICE void gaussianMergeSplits(const GaussianBroadcast<T>& p) {
  for (Index index = gridThread() / 32; index < p.kept.size; index += gridThreads() / 32) {
    double sum = 0;
    for (Index split = laneIndex(); split < p.splits; split += 32)
      sum += p.partials[index * p.splits + split];
    sum = warpSum(sum);
    if (laneIndex() == 0) p.common.storeGradVariance(index, sum);
  }
}

#define GAUSSIAN_KERNEL(name, T, ...) KERNEL(name, 256, sizeof(T) == 8 ? 3 : 4, __VA_ARGS__)
#define GAUSSIAN_NLL_LOSS(dtype, T)                                                     \
  GAUSSIAN_KERNEL(gaussianOneVariance_##dtype, T, GaussianFlat<T>, gaussianFlat<false>) \
  GAUSSIAN_KERNEL(gaussianElementwise_##dtype, T, GaussianFlat<T>, gaussianFlat<true>)  \
  KERNEL(gaussianBroadcast_##dtype, 256, 3, GaussianBroadcast<T>, gaussianBroadcast)    \
  GAUSSIAN_KERNEL(gaussianMergeSplits_##dtype, T, GaussianBroadcast<T>, gaussianMergeSplits)
FOR_REAL_DTYPES(GAUSSIAN_NLL_LOSS)
