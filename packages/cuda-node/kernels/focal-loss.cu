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
    C larger;
    if constexpr (sizeof(C) == 4) {
      larger = approximateReciprocal(1 + e);
      tail = e * log1pRatio(e);
    } else {
      larger = 1 / (1 + e);
      tail = log1p(e);
    }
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

// `offset` is the pack's place from the start of `firstRow`.
template <class T>
DEVICE CellMasks readMasks(const FocalLoss<T>& p, Index firstRow, unsigned offset, int count) {
  const int columns = p.columns, classes = p.labels.classes;
  const unsigned rows = (__umulhi(offset, unsigned(p.multiplier)) + offset) >> int(p.shift);
  const auto below = [count](int end) { return (1u << least(greatest(end, 0), count)) - 1; };
  CellMasks masks{};
  Index row = firstRow + rows;
  for (int start = rows * columns - offset; start < count; start += columns, row++) {
    const int label = p.labels.read(row, p.reduction.fault);
    if (label == kFaulty)
      masks.faulty |= below(start + columns) & ~below(start);
    else if (label != kIgnored)
      masks.kept |= below(start + classes) & ~below(start);
    if (label >= 0 && unsigned(start + label) < unsigned(count)) masks.positive |= 1u << (start + label);
  }
  return masks;
}

template <class T>
struct FocalPass {
  using C = Compute<T>;
  static constexpr int P = kPack<T>;
  const FocalLoss<T>& p;
  const GradientScale<C> scale;
  const C positiveWeight, negativeWeight, gamma, halfSmoothing;
  Total<C> loss;
  Index keptCells = 0;

  DEVICE explicit FocalPass(const FocalLoss<T>& parameters)
      : p(parameters),
        scale(p.labels.template gradientScale<C>(p.reduction, p.grad)),
        positiveWeight(p.positiveWeight),
        negativeWeight(p.negativeWeight),
        gamma(p.gamma),
        halfSmoothing(p.halfSmoothing) {}

  // `cellAt(i)` gives a cell's weighted loss and gradient.
  template <class CellAt>
  DEVICE void finishPack(Index at, int count, unsigned faulty, CellAt cellAt) {
    Values<T> losses, gradients;
    C sum = 0;
#pragma unroll
    for (int i = 0; i < P; i++) {
      const Cell<C> cell = cellAt(i);
      sum += losses.at[i] = cell.loss;
      gradients.at[i] = cell.gradient * scale.shared;
    }
    loss.add(sum);
    if (!p.reduction.isReduced || scale.isVoid || faulty) {
      const bool varies = scale.varies(p.reduction);
      const Values<T> scales = varies ? loadRunAs<C, P>(p.reduction.gradOutput, at, count) : Values<T>{};
#pragma unroll
      for (int i = 0; i < P; i++) {
        if (varies && gradients.at[i] != 0) gradients.at[i] *= scales.at[i];
        if (scale.isVoid) gradients.at[i] = 0;
        if (faulty >> i & 1) gradients.at[i] = losses.at[i] = notANumber<C>();
      }
      if (C* to = p.reduction.template unreducedLoss<C>()) storeValues(to + at, losses, count);
    }
    if (p.grad) storePack(p.grad + at, pack<T>(gradients), count);
  }

  template <bool Square, bool Smoothed>
  DEVICE void labelled(Index at, int count, uint4 bits, CellMasks masks) {
    const Values<T> x = unpack<T>(bits);
    keptCells += __popc(masks.kept);
    const unsigned live = masks.kept & ((positiveWeight == 0 ? 0 : masks.positive) |
                                        (negativeWeight == 0 ? 0 : ~masks.positive));
    // Detection is nearly all background, where a whole warp can do without the masks.
    if (Square && !Smoothed && p.reduction.isReduced && !scale.isVoid &&
        __all_sync(kWholeWarp, (live & ~masks.positive) == (1u << P) - 1)) {
      Values<T> gradients;
      C sum = 0;
      const C factor = negativeWeight * scale.shared;
#pragma unroll
      for (int i = 0; i < P; i++) {
        const Cell<C> cell = negativeCell<true, false>(x.at[i], gamma, halfSmoothing);
        sum += cell.loss;
        gradients.at[i] = cell.gradient * factor;
      }
      loss.add(sum * negativeWeight);
      if (p.grad) storePack(p.grad + at, pack<T>(gradients));
      return;
    }
    finishPack(at, count, masks.faulty, [&](int i) {
      const bool isPositive = masks.positive >> i & 1;
      const Cell<C> cell =
          negativeCell<Square, Smoothed>(isPositive ? -x.at[i] : x.at[i], gamma, halfSmoothing);
      const C signedWeight = isPositive ? -positiveWeight : negativeWeight;
      return live >> i & 1 ? Cell<C>{fabs(signedWeight) * cell.loss, signedWeight * cell.gradient}
                           : Cell<C>{};
    });
  }

  DEVICE void dense(Index at, int count, uint4 bits, const Values<T>& t) {
    const Values<T> x = unpack<T>(bits);
    finishPack(at, count, 0, [&](int i) {
      const C target = t.at[i], z = target == 1 ? -x.at[i] : x.at[i];
      const C weight = target * positiveWeight + (1 - target) * negativeWeight;
      const Cell<C> cell = target != 0 && target != 1 ? softCell(z, target, gamma, halfSmoothing)
                           : gamma == 2               ? negativeCell<true, true>(z, gamma, halfSmoothing)
                                                      : negativeCell<false, true>(z, gamma, halfSmoothing);
      if (weight == 0 || i >= count) return Cell<C>{};
      return Cell<C>{weight * cell.loss, (target == 1 ? -weight : weight) * cell.gradient};
    });
  }

  DEVICE void end() const {
    if (!p.reduction.wantsSum()) return;
    double sum = loss.value(), cells = keptCells;
    if (gridSum(p.reduction.sums, sum, cells)) p.reduction.template storeSum<C>(sum, cells);
  }
};

constexpr int kThreads = 256, kPacksInFlight = 4;

template <bool Square, bool Smoothed, class T>
DEVICE void focalLossLabels(const FocalLoss<T>& p) {
  constexpr int P = kPack<T>, kStride = kThreads * P, kTile = kStride * kPacksInFlight;
  FocalPass<T> pass(p);
  // With no columns there is no pack to check the labels.
  for (Index row = gridThread(); p.size == 0 && row < p.labels.count; row += gridThreads())
    p.labels.read(row, p.reduction.fault);
  for (Index start = Index(blockIdx.x) * kTile; start < p.size; start += Index(gridDim.x) * kTile) {
    const int left = clampCount(p.size - start, kTile) - int(threadIdx.x) * P;
    const Index at = start + threadIdx.x * P;
    uint4 bits[kPacksInFlight];
#pragma unroll
    for (int i = 0; i < kPacksInFlight; i++)
      bits[i] = loadPack(p.input + at + i * kStride, least(left - i * kStride, P));
    const Index firstRow = start / p.columns;
    const unsigned offset = at - firstRow * p.columns;
    CellMasks masks[kPacksInFlight];
#pragma unroll
    for (int i = 0; i < kPacksInFlight; i++) {
      const int count = least(left - i * kStride, P);
      masks[i] = count > 0 ? readMasks(p, firstRow, offset + i * kStride, count) : CellMasks{};
    }
#pragma unroll
    for (int i = 0; i < kPacksInFlight; i++) {
      pass.template labelled<Square, Smoothed>(at + i * kStride, least(left - i * kStride, P), bits[i],
                                               masks[i]);
    }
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
    pass.dense(at, count, bits, loadRunAs<Compute<T>, P>(p.targets, at, count));
  }
  pass.end();
}

#define FOCAL_KERNEL(name, T, ...) KERNEL(name, kThreads, sizeof(T) == 8 ? 2 : 4, FocalLoss<T>, __VA_ARGS__)
#define FOCAL_LOSS(dtype, T)                                              \
  FOCAL_KERNEL(focalLossSquare_##dtype, T, focalLossLabels<true, false>)  \
  FOCAL_KERNEL(focalLossGeneral_##dtype, T, focalLossLabels<false, true>) \
  FOCAL_KERNEL(focalLossDense_##dtype, T, focalLossDense)
FOR_REAL_DTYPES(FOCAL_LOSS)
