// The row op of crossEntropy and linearCrossEntropy.
//
// A position's weighted target is `hard` at its label, plus q at every class for smoothing or probabilities.
// With Q their total, the loss is -Σ target · log p, and the gradient Q · p - target. Both cancel as p nears
// 1, so one class is kept out of the sums: the label, or with probabilities the likeliest.
#pragma once

#include "labels.cuh"
#include "logit-scale.cuh"
#include "rows/row-op.cuh"

enum class Target { kLabels, kSmoothedLabels, kProbabilities };

// @arguments
struct Adjustments {
  LogitScale scale;
  double zLoss, gamma;
};

// What the focal factor multiplies a label's cost by, and its gradient.
template <class C>
__device__ __noinline__ Run<C, 2> focalFactors(C probability, C shortfall, C cost, C gamma) {
  const C factor = pow(shortfall, gamma);
  return {{factor, timesUnlessZero(factor, 1 + timesUnlessZero(probability, cost) / shortfall * gamma)}};
}

template <class T, Target Kind, bool Adjusts, class ItsArguments>
struct CrossEntropyRow : RowOpDefaults<T> {
  using C = Compute<T>;
  using Extra = C;
  using Arguments = ItsArguments;
  static constexpr bool kIsSoft = Kind != Target::kLabels, kAdjusts = Adjusts,
                        kHasExtra = Kind == Target::kProbabilities;
  static constexpr bool kMasksPicked = !kIsSoft;
  using Sums = RowSums<C, true, kIsSoft, kHasExtra>;
  struct Row {
    int picked;
    C weight, scale, max, perExponential;
    // The gradient of the class that is kept apart. With probabilities that has `topLogit`, if it is not NaN.
    C apart, topLogit;
    // The whole gradient is `apart`: 0 or NaN.
    bool isConstant;
  };

  const Arguments& args;
  const GradientScale<C> scale;
  const C targetShare, uniformShare;
  const ScaledLogits<C> scaled;
  ClassLossTotals<C> totals;
  // Of the position in hand.
  int label = kIgnored;

  DEVICE explicit CrossEntropyRow(const Arguments& arguments) : CrossEntropyRow(arguments, arguments.grad) {}
  DEVICE CrossEntropyRow(const Arguments& arguments, bool wantsGrad)
      : args(arguments),
        scale(args.labels.template gradientScale<C>(args.reduction, wantsGrad)),
        targetShare(args.targetShare),
        uniformShare(args.uniformShare),
        scaled(args.adjustments.scale),
        totals(args.reduction) {}

  DEVICE const T* input() const { return args.input; }
  DEVICE T* out() const { return args.grad; }
  DEVICE C logit(C x) const { return Adjusts ? scaled.cap(x) : x; }
  DEVICE C uncapped(C gradient, C logit) const { return Adjusts ? scaled.uncap(gradient, logit) : gradient; }
  DEVICE auto rate() const {
    if constexpr (Adjusts)
      return scaled.rate;
    else
      return UnitRate{};
  }

  DEVICE void stageExtra(C* to, Index at) const {
    constexpr int P = kPack<T>;
    if constexpr (!kHasExtra) return;
    if (args.probabilities.dtype != kDtypeOf<C>) {
      *reinterpret_cast<Values<T>*>(to) = loadRunAs<C, P>(args.probabilities, at, P);
      return;
    }
#pragma unroll
    for (int i = 0; i < P; i += kPack<C>)
      stagePack(to + i, static_cast<const C*>(args.probabilities.memory) + at + i);
  }

  DEVICE C loadExtra(Index at) const { return kHasExtra ? loadAs<C>(args.probabilities, at) : C(0); }

  DEVICE void prefetch(Index position) const {
    if (!kHasExtra) args.labels.values.prefetchInteger(position);
  }

  DEVICE Row begin(Index position) {
    Row row{};
    row.scale = scale.at(args.reduction, position);
    label = row.picked = kHasExtra ? kBackground : args.labels.read(position, args.reduction.fault);
    row.weight = row.picked >= 0 ? args.labels.template weight<C>(row.picked) : C(kHasExtra ? 1 : 0);
    return row;
  }

  DEVICE C softTarget(C probability, int c) const {
    const C target = kHasExtra ? targetShare * probability + uniformShare : uniformShare;
    if (!args.labels.weights) return target;
    const C weight = static_cast<const C*>(args.labels.weights)[c];
    return weight == 0 || target == 0 ? C(0) : weight * target;
  }

  DEVICE void add(Sums& sums, C x, C probability, int c) const {
    x = logit(x);
    if constexpr (kHasExtra) {
      sums.addLogit(x, rate());
    } else {
      const C share = exponential((x - sums.max) * rate());
      if (kMasksPicked || c != label) sums.sum.others += share;
    }
    if constexpr (kIsSoft) {
      const C q = softTarget(probability, c);
      sums.mass.add(kHasExtra && x == sums.max, q);
      if (q != 0) sums.dot += q * (x - sums.max);
    }
  }

  DEVICE void finish(Row& row, Sums sums, C pickedValue, Index position, bool isLeader) {
    const bool isFaulty = row.picked == kFaulty, isSkipped = isFaulty || row.picked == kIgnored;
    pickedValue = logit(pickedValue);
    C hard = kHasExtra ? C(0) : kIsSoft ? targetShare * row.weight : row.weight;
    // The exponential and the soft target of the class that is kept apart, and those of the rest.
    C share = 1, otherShares = sums.sum.others;
    if constexpr (kHasExtra) {
      otherShares = sums.excess();
    } else {
      // A masked label may be above the maximum so far. An infinite one makes all NaN.
      const C ratio = exponential(-fabs(pickedValue - sums.max) * rate());
      const bool isAbove = pickedValue > sums.max;
      share = isAbove ? 1 + (pickedValue - pickedValue) : ratio;
      if (isAbove) otherShares *= ratio, sums.max = pickedValue;
    }
    C mass = 0, soft = 0, otherMass = 0;
    if constexpr (kIsSoft) {
      mass = sums.mass.total();
      soft = kHasExtra ? sums.mass.top : row.picked >= 0 ? softTarget(0, row.picked) : C(0);
      otherMass = kHasExtra ? sums.mass.others : mass - soft;
    }
    const C excess = otherShares + (share - 1), constant = isFaulty ? notANumber<C>() : C(0);
    const bool hasLoss = isLeader && args.reduction.loss;
    // The z-loss adds this much of the softmax to the gradient.
    C zMass = 0;
    if (Adjusts || hasLoss) {
      const C logSum = logOnePlus(excess), cost = logSum - (pickedValue - sums.max) * rate();
      C loss = timesUnlessZero(hard, cost);
      if (Adjusts && args.adjustments.gamma != 0 && hard != 0) {
        const auto focal =
            focalFactors<C>(share / (1 + excess), otherShares / (1 + excess), cost, args.adjustments.gamma);
        loss *= focal.at[0], hard *= focal.at[1];
      }
      if constexpr (kIsSoft) loss += timesUnlessZero(mass, logSum) - sums.dot * rate();
      if (Adjusts && args.adjustments.zLoss != 0) {
        const C logSumExp = sums.max * rate() + logSum, weighted = C(args.adjustments.zLoss) * logSumExp;
        loss += weighted * logSumExp, zMass = 2 * weighted;
      }
      if (hasLoss) totals.add(args.reduction, position, isSkipped ? constant : loss, row.weight);
    }
    row.scale = row.scale * rate();
    const C total = kIsSoft ? hard + mass : hard, perTarget = row.scale * quickReciprocal(1 + excess);
    row.max = sums.max;
    row.perExponential = timesUnlessZero(Adjusts ? total + zMass : total, perTarget);
    row.isConstant = isSkipped || scale.isVoid || (!kIsSoft && hard == 0 && zMass == 0);
    row.topLogit = sums.sum.top == 1 && total != 0 ? sums.max : notANumber<C>();
    // p times the other targets, less 1 - p times its own.
    C apart = !kIsSoft && !Adjusts ? 0 - otherShares * row.perExponential
              : total == 0         ? 0 - row.scale * (hard + soft)
                                   : perTarget * (otherMass * share - (hard + soft) * otherShares);
    if (zMass != 0) apart += perTarget * zMass * share;
    row.apart = row.isConstant ? constant : uncapped(apart, kHasExtra ? sums.max : pickedValue);
  }

  DEVICE C emit(const Row& row, C x, C probability, int c) const {
    x = logit(x);
    const C share = exponential((x - row.max) * rate()) * row.perExponential;
    if constexpr (!kIsSoft) return uncapped(share, x);
    const C gradient = (row.perExponential == 0 ? C(0) : share) - row.scale * softTarget(probability, c);
    return kHasExtra && x == row.topLogit ? row.apart : uncapped(gradient, x);
  }

  DEVICE C amend(const Row& row, C gradient, int c) const {
    return row.isConstant || (!kHasExtra && c == row.picked) ? row.apart : gradient;
  }

  DEVICE void end() const { totals.store(args.reduction, args.totalWeight); }
};
