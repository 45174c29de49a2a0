// A position's weighted target is `hard` at its label, plus q at every class for smoothing or probabilities.
// With Q their total, the loss is -Σ target · log p, and the gradient Q · p - target.
#include "common/labels.cuh"
#include "rows/rows.cuh"

template <class T>
struct CrossEntropyParameters {
  RowLayout layout;
  Reduction reduction;
  Labels labels;
  Typed probabilities;
  const T* input;
  T* grad;
  Compute<T>* totalWeight;
  // 1 - smoothing, and smoothing / classes.
  double kept, spread;
};

enum class Target { kLabels, kSmoothedLabels, kProbabilities };

template <class T, Target Kind>
struct CrossEntropy : RowOpDefaults<T> {
  using C = Compute<T>;
  using Extra = C;
  static constexpr bool kIsSoft = Kind != Target::kLabels, kHasExtra = Kind == Target::kProbabilities;
  using Sums = RowSums<C, true, kIsSoft>;
  struct Row {
    int picked;
    C weight, scale, max, perExponential, atLabel;
    // The whole gradient is `atLabel`: 0 or NaN.
    bool isConstant;
  };

  const CrossEntropyParameters<T>& p;
  const GradientScale<C> scale;
  const C kept, spread;
  ClassLossTotals<C> totals;

  DEVICE explicit CrossEntropy(const CrossEntropyParameters<T>& parameters)
      : p(parameters),
        scale(p.labels.template gradientScale<C>(p.reduction, p.grad)),
        kept(p.kept),
        spread(p.spread) {}

  DEVICE const T* input() const { return p.input; }
  DEVICE T* out() const { return p.grad; }

  DEVICE void stageExtra(C* to, Index at) const {
    constexpr int P = kPack<T>;
    if constexpr (!kHasExtra) return;
    if (p.probabilities.dtype != (sizeof(C) == 8 ? kFloat64 : kFloat32)) {
      *reinterpret_cast<Values<T>*>(to) = loadRunAs<C, P>(p.probabilities, at, P);
      return;
    }
#pragma unroll
    for (int i = 0; i < P; i += kPack<C>)
      stagePack(to + i, static_cast<const C*>(p.probabilities.data) + at + i);
  }

  DEVICE C loadExtra(Index at) const { return kHasExtra ? loadAs<C>(p.probabilities, at) : C(0); }

  DEVICE Row begin(Index position) const {
    Row row{};
    row.scale = scale.at(p.reduction, position);
    row.picked = kHasExtra ? kBackground : p.labels.read(position, p.reduction.fault);
    row.weight = row.picked >= 0 ? p.labels.template weight<C>(row.picked) : C(kHasExtra ? 1 : 0);
    return row;
  }

  DEVICE C softTarget(C probability, int c) const {
    const C target = kHasExtra ? kept * probability + spread : spread;
    if (!p.labels.weights) return target;
    const C weight = static_cast<const C*>(p.labels.weights)[c];
    return weight == 0 || target == 0 ? C(0) : weight * target;
  }

  DEVICE void add(Sums& sums, C x, C probability, int c) const {
    sums.sum += exponential(x - sums.max);
    if constexpr (kIsSoft) {
      const C q = softTarget(probability, c);
      sums.mass += q;
      if (q != 0) sums.dot += q * (x - sums.max);
    }
  }

  DEVICE void finish(Row& row, const Sums& sums, C pickedValue, Index position, bool isLeader) {
    const bool isFaulty = row.picked == kFaulty, isSkipped = isFaulty || row.picked == kIgnored;
    const C hard = kHasExtra ? C(0) : kIsSoft ? kept * row.weight : row.weight;
    const C mass = kIsSoft ? sums.mass : C(0), constant = isFaulty ? notANumber<C>() : C(0);
    if (isLeader && p.reduction.loss) {
      const C logSum = log(sums.sum);
      C loss = hard == 0 ? C(0) : hard * (logSum - (pickedValue - sums.max));
      if constexpr (kIsSoft) loss += (mass == 0 ? C(0) : mass * logSum) - sums.dot;
      totals.add(p.reduction, position, isSkipped ? constant : loss, row.weight);
    }
    row.max = sums.max;
    row.perExponential = hard + mass == 0 ? C(0) : row.scale * (hard + mass) * quickReciprocal(sums.sum);
    row.isConstant = isSkipped || scale.isVoid || (!kIsSoft && hard == 0);
    row.atLabel = row.isConstant ? constant : row.scale * hard;
  }

  DEVICE C emit(const Row& row, C x, C probability, int c) const {
    C gradient = exponential(x - row.max) * row.perExponential;
    if constexpr (kIsSoft)
      gradient = (row.perExponential == 0 ? C(0) : gradient) - row.scale * softTarget(probability, c);
    return gradient;
  }

  DEVICE C amend(const Row& row, C gradient, int c) const {
    return row.isConstant ? row.atLabel : !kHasExtra && c == row.picked ? gradient - row.atLabel : gradient;
  }

  DEVICE void end() const { totals.store(p.reduction, p.totalWeight); }
};

#define CROSS_ENTROPY(dtype, T)                                                                    \
  ROW_KERNELS(crossEntropy, dtype, T, CrossEntropyParameters<T>, CrossEntropy<T, Target::kLabels>) \
  ROW_KERNELS(crossEntropySmoothed, dtype, T, CrossEntropyParameters<T>,                           \
              CrossEntropy<T, Target::kSmoothedLabels>)                                            \
  ROW_KERNELS(crossEntropyDense, dtype, T, CrossEntropyParameters<T>, CrossEntropy<T, Target::kProbabilities>)
FOR_REAL_DTYPES(CROSS_ENTROPY)
