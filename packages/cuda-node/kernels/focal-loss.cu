// One pass over flat packs, with one exponential and one reciprocal a cell.
#include "common/labels.cuh"
#include "common/pack.cuh"

template <class T>
struct FocalLoss {
  Reduction reduction;
  // Its `classes` are the columns that are not padding.
  Labels labels;
  Typed targets;
  const T* input;
  T* grad;
  Index size, columns;
  // i / columns = (umulhi(i, multiplier) + i) >> shift, for i below 2^31.
  Index multiplier, shift;
  double positiveWeight, negativeWeight, gamma, halfSmoothing;
};

// ln(1 + e) / e on [0, 1], to 2.2e-7. The hardware's logarithm has only an absolute bound, which the tails
// forbid.
DEVICE float log1pRatio(float e) {
  const float terms[] = {0.0449866082f, -0.109022864f, 0.17847205f, -0.245368651f,
                         0.332840636f,  -0.499981803f, 1.0f};
  float sum = -0.00877894588f;
#pragma unroll
  for (int i = 0; i < 7; i++) sum = fmaf(sum, e, terms[i]);
  return sum;
}

// p = sigmoid(z) and q = 1 - p, each to full relative accuracy, and tail = ln(1 + exp(-|z|)).
template <class C>
struct Sigmoid {
  C p, q, tail;

  DEVICE explicit Sigmoid(C z) {
    const C e = exponential(-fabs(z));
    const C larger = quickReciprocal(1 + e);
    if constexpr (sizeof(C) == 4)
      tail = e * log1pRatio(e);
    else
      tail = log1p(e);
    p = z >= 0 ? larger : e * larger;
    q = z >= 0 ? e * larger : larger;
  }
};

template <class C>
struct Cell {
  C loss, gradient;
};

// A cell whose target is 0. One whose target is 1 is the same at -z.
template <bool Square, bool Smoothed, class C>
DEVICE Cell<C> negativeCell(C z, C gamma, C halfSmoothing) {
  const Sigmoid<C> s(z);
  const C focus = Square ? s.p * s.p : gamma == 0 ? C(1) : exponential(-gamma * (fmax(-z, C(0)) + s.tail));
  C entropy = fmax(z, C(0)) + s.tail, slope = s.p;
  if (Smoothed && halfSmoothing != 0) {
    entropy -= halfSmoothing * z;
    slope -= halfSmoothing;
  }
  return {focus * entropy, focus * fma(Square ? C(2) : gamma, s.q * entropy, slope)};
}

template <class C>
__device__ __noinline__ Cell<C> softCell(C x, C t, C gamma, C halfSmoothing) {
  const Sigmoid<C> s(x);
  const C kept = 1 - 2 * halfSmoothing, positive = t * kept + halfSmoothing,
          negative = (1 - t) * kept + halfSmoothing;
  const C entropy = s.tail + (x >= 0 ? negative : -positive) * x, miss = t * s.q + (1 - t) * s.p;
  const C focus = gamma == 2 ? miss * miss : pow(miss, gamma);
  const C focusSlope = gamma == 0 ? C(0) : gamma * (1 - 2 * t) * (s.p * s.q / miss * entropy);
  return {focus * entropy, focus * (focusSlope + (negative * s.p - positive * s.q))};
}

// One bit for each cell of a pack.
struct CellMasks {
  unsigned kept, positive, faulty;
};

// A pack that spans rows, or holds padding or a fault. It starts `column` cells into `row`.
template <class T>
DEVICE CellMasks spanningMasks(const FocalLoss<T>& p, Index row, Index value, int column, int count) {
  const int columns = p.columns, classes = p.labels.classes;
  const auto below = [count](int end) { return (1u << least(greatest(end, 0), count)) - 1; };
  CellMasks masks{};
#pragma unroll 1
  for (int start = -column;; value = p.labels.values.integer(++row)) {
    const int label = p.labels.check(row, value, p.reduction.fault);
    if (label == kFaulty)
      masks.faulty |= below(start + columns) & ~below(start);
    else if (label != kIgnored)
      masks.kept |= below(start + classes) & ~below(start);
    if (label >= 0 && unsigned(start + label) < unsigned(count)) masks.positive |= 1u << (start + label);
    if ((start += columns) >= count) return masks;
  }
}

template <class T>
DEVICE CellMasks cellMasks(const FocalLoss<T>& p, Index row, Index value, int column, int count) {
  constexpr int P = kPack<T>;
  const int label = p.labels.classify(value);
  if (count < P || column + P > int(p.labels.classes) || label == kFaulty)
    return spanningMasks(p, row, value, column, count);
  return {label == kIgnored ? 0u : (1u << P) - 1,
          label >= 0 && unsigned(label - column) < P ? 1u << (label - column) : 0u, 0};
}

template <class T>
struct FocalPass {
  using C = Compute<T>;
  static constexpr int P = kPack<T>;
  const FocalLoss<T>& p;
  const GradientScale<C> scale;
  const C positiveWeight, negativeWeight, gamma, halfSmoothing;
  // The loss is reduced and its tensors aligned, so that whole packs need none of finishPack's checks.
  const bool isPlain;
  Total<C> loss;
  Index keptCells = 0;

  DEVICE explicit FocalPass(const FocalLoss<T>& parameters)
      : p(parameters),
        scale(p.labels.template gradientScale<C>(p.reduction, p.grad)),
        positiveWeight(p.positiveWeight),
        negativeWeight(p.negativeWeight),
        gamma(p.gamma),
        halfSmoothing(p.halfSmoothing),
        isPlain(p.reduction.isReduced && !scale.isVoid && isAligned(p.input) && isAligned(p.grad)) {}

  // `cellAt(i, weight)` gives a cell and its weight, whose sign is for the gradient alone. Gives the losses'
  // sum.
  template <bool Plain, class CellAt>
  DEVICE C finishPack(Index at, int count, unsigned faulty, CellAt cellAt) const {
    Values<T> losses, gradients;
    C sum = 0;
#pragma unroll
    for (int i = 0; i < P; i++) {
      C weight;
      const Cell<C> cell = cellAt(i, weight);
      sum = fma(fabs(weight), cell.loss, sum);
      losses.at[i] = fabs(weight) * cell.loss;
      gradients.at[i] = fma(weight * scale.shared, cell.gradient, C(0));
    }
    if (!Plain || faulty) {
      const bool varies = !Plain && scale.varies(p.reduction);
      const Values<T> scales = varies ? loadRunAs<C, P>(p.reduction.gradOutput, at, count) : Values<T>{};
#pragma unroll
      for (int i = 0; i < P; i++) {
        if (varies && gradients.at[i] != 0) gradients.at[i] *= scales.at[i];
        if (!Plain && scale.isVoid) gradients.at[i] = 0;
        if (faulty >> i & 1) gradients.at[i] = losses.at[i] = notANumber<C>();
      }
    }
    if constexpr (Plain) {
      if (p.grad) storeGlobal(p.grad + at, pack<T>(gradients));
    } else {
      if (C* to = p.reduction.template unreducedLoss<C>()) storeValues(to + at, losses, count);
      if (p.grad) storePack(p.grad + at, pack<T>(gradients), count);
    }
    return sum;
  }

  DEVICE unsigned liveCells(CellMasks masks) const {
    return masks.kept &
           ((positiveWeight == 0 ? 0 : masks.positive) | (negativeWeight == 0 ? 0 : ~masks.positive));
  }

  // A skipped cell is computed at 0 with no weight, which keeps its own value, even NaN, out of the results.
  template <bool Square, bool Plain>
  DEVICE C labelled(Index at, int count, uint4 bits, CellMasks masks, unsigned live) const {
    const Values<T> x = unpack<T>(bits);

    return finishPack<Plain>(at, count, masks.faulty, [&](int i, C& weight) {
      const bool isPositive = masks.positive >> i & 1, isLive = live >> i & 1;
      weight = isPositive ? -positiveWeight : negativeWeight;
      if (!isLive) weight = 0;
      return negativeCell<Square, !Square>(!isLive      ? C(0)
                                           : isPositive ? -x.at[i]
                                                        : x.at[i],
                                           gamma, halfSmoothing);
    });
  }

  DEVICE C dense(Index at, int count, uint4 bits, const Values<T>& t) const {
    const Values<T> x = unpack<T>(bits);
    return finishPack<false>(at, count, 0, [&](int i, C& weight) {
      const C target = t.at[i], z = target == 1 ? -x.at[i] : x.at[i];
      weight = i >= count    ? C(0)
               : target == 1 ? -positiveWeight
                             : target * positiveWeight + (1 - target) * negativeWeight;
      if (weight == 0) return Cell<C>{};
      if (target == 0 || target == 1) {
        return gamma == 2 ? negativeCell<true, true>(z, gamma, halfSmoothing)
                          : negativeCell<false, true>(z, gamma, halfSmoothing);
      }
      const Cell<C> cell = softCell(z, target, gamma, halfSmoothing);
      return Cell<C>{weight < 0 ? -cell.loss : cell.loss, cell.gradient};
    });
  }

  DEVICE void end() const {
    if (!p.reduction.wantsSum()) return;
    double sum = loss.value(), cells = keptCells;
    if (gridSum(p.reduction.sums, sum, cells)) p.reduction.template storeSum<C>(sum, cells);
  }
};

constexpr int kThreads = 256;

// `Square` is gamma = 2 with no smoothing.
template <bool Square, class T>
DEVICE void focalLossLabels(const FocalLoss<T>& p) {
  constexpr int P = kPack<T>, kInFlight = sizeof(T) == 4 ? 4 : 2, kStride = kThreads * P,
                kTile = kStride * kInFlight;
  constexpr unsigned kAll = (1u << P) - 1;
  FocalPass<T> pass(p);
  // With no columns there is no pack to check the labels.
  for (Index row = gridThread(); p.size == 0 && row < p.labels.count; row += gridThreads())
    p.labels.read(row, p.reduction.fault);
  const unsigned columns = p.columns;
  const auto rowsIn = [&](unsigned cells) {
    return (__umulhi(cells, unsigned(p.multiplier)) + cells) >> int(p.shift);
  };
  Index row = 0;
  unsigned column = blockIdx.x * kTile + threadIdx.x * P;

  for (Index at = column; at < p.size; at += gridDim.x * kTile, column += gridDim.x * kTile) {
    row += rowsIn(column);
    column -= rowsIn(column) * columns;
    Compute<T> sum = 0;
    int keptCells = 0;
    const auto masksOf = [&](int i, Index value, int count) {
      const unsigned rows = rowsIn(column + i * kStride);
      const CellMasks masks = cellMasks(p, row + rows, value, column + i * kStride - rows * columns, count);
      keptCells += __popc(masks.kept);
      return masks;
    };
    if (pass.isPlain && at + kTile <= p.size) {
      uint4 bits[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; i++)
        bits[i] = *reinterpret_cast<const uint4*>(p.input + at + i * kStride);
      const auto labels = p.labels.values.template integers<kInFlight>(
          [&](int i) { return row + rowsIn(column + i * kStride); });
#pragma unroll
      for (int i = 0; i < kInFlight; i++) {
        const CellMasks masks = masksOf(i, labels.at[i], P);
        // Detection is nearly all background, where constant masks save a third of the instructions.
        if (Square &&
            __all_sync(__activemask(), (masks.kept ^ masks.positive) == kAll && pass.negativeWeight != 0)) {
          sum += pass.template labelled<Square, true>(at + i * kStride, P, bits[i], {kAll, 0, 0}, kAll);
        } else {
          sum += pass.template labelled<Square, true>(at + i * kStride, P, bits[i], masks,
                                                      pass.liveCells(masks));
        }
      }
    } else {
#pragma unroll 1
      for (int i = 0; i < kInFlight && at + i * kStride < p.size; i++) {
        const int count = clampCount(p.size - at - i * kStride, P);
        const uint4 bits = loadPack(p.input + at + i * kStride, count);
        const CellMasks masks =
            masksOf(i, p.labels.values.integer(row + rowsIn(column + i * kStride)), count);
        sum += pass.template labelled<Square, false>(at + i * kStride, count, bits, masks,
                                                     pass.liveCells(masks));
      }
    }
    pass.loss.add(sum);
    pass.keptCells += keptCells;
  }
  pass.end();
}

template <class T>
DEVICE void focalLossDense(const FocalLoss<T>& p) {
  constexpr int P = kPack<T>;
  FocalPass<T> pass(p);
  for (Index at = gridThread() * P; at < p.size; at += gridThreads() * P) {
    const int count = clampCount(p.size - at, P);
    const uint4 bits = loadPack(p.input + at, count);
    pass.loss.add(pass.dense(at, count, bits, loadRunAs<Compute<T>, P>(p.targets, at, count)));
  }
  pass.end();
}

#define FOCAL_KERNEL(name, T, ...) KERNEL(name, kThreads, sizeof(T) == 8 ? 2 : 4, FocalLoss<T>, __VA_ARGS__)
#define FOCAL_LOSS(dtype, T)                                        \
  FOCAL_KERNEL(focalLossSquare_##dtype, T, focalLossLabels<true>)   \
  FOCAL_KERNEL(focalLossGeneral_##dtype, T, focalLossLabels<false>) \
  FOCAL_KERNEL(focalLossDense_##dtype, T, focalLossDense)
FOR_REAL_DTYPES(FOCAL_LOSS)
