// One pass over flat packs.
#include "common/labels.cuh"
#include "common/pack.cuh"
#include "focal/cell.cuh"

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
  // The rounds of loads in a warp's stretch: at most 4.
  Index rounds;
  double positiveWeight, negativeWeight, gamma, halfSmoothing;
};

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
      const C z = !isLive ? C(0) : isPositive ? -x.at[i] : x.at[i];
      return negativeCell<Square, !Square, (sizeof(T) == 2)>(z, gamma, halfSmoothing);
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

// The neighbouring cells that one warp takes, a pack a lane at a time. It starts `column` cells into `row`.
template <class T>
struct Stretch {
  static constexpr int kStride = 32 * kPack<T>;
  const FocalLoss<T>& p;
  const unsigned length;
  Index row;
  unsigned column;

  DEVICE unsigned rowsIn(unsigned cells) const {
    return (__umulhi(cells, unsigned(p.multiplier)) + cells) >> int(p.shift);
  }

  DEVICE void advance(unsigned cells) {
    row += rowsIn(column += cells);
    column -= rowsIn(column) * unsigned(p.columns);
  }

  // A bit for each stride that the label of row + `offset` makes other than background.
  DEVICE unsigned marksOf(unsigned offset, Index value) const {
    const int label = p.labels.classify(value), origin = offset * int(p.columns) - column;
    const int first = greatest(origin + greatest(label, 0), 0);
    const int last = least<int>(origin + (label >= 0 ? label : int(p.columns) - 1), length - 1);
    return label == kBackground || first > last
               ? 0
               : (2u << unsigned(last) / kStride) - (1u << unsigned(first) / kStride);
  }

  DEVICE unsigned markedStrides() const {
    const unsigned last = rowsIn(column + length - 1);
    const auto marksFrom = [&](auto count, unsigned first) {
      const auto offsetOf = [&](int i) { return least(first + 32 * i, last); };
      const auto values =
          p.labels.values.template integers<count.value>([&](int i) { return row + offsetOf(i); });
      unsigned marks = 0;
#pragma unroll
      for (int i = 0; i < count.value; i++) marks |= marksOf(offsetOf(i), values.at[i]);
      return marks;
    };
    if (last < 32) return warpOr(marksFrom(std::integral_constant<int, 1>{}, laneIndex()));
    unsigned marks = 0;
#pragma unroll 1
    for (unsigned first = 0; first <= last; first += 128)
      marks |= marksFrom(std::integral_constant<int, 4>{}, first + laneIndex());
    return warpOr(marks);
  }
};

// `Square` is gamma = 2 with no smoothing.
template <bool Square, class T>
DEVICE void focalLossLabels(const FocalLoss<T>& p) {
  constexpr int P = kPack<T>, kInFlight = sizeof(T) == 4 ? 4 : 2, kStride = Stretch<T>::kStride;
  constexpr unsigned kAll = (1u << P) - 1;
  FocalPass<T> pass(p);
  // With no columns there is no pack to check the labels.
  for (Index row = gridThread(); p.size == 0 && row < p.labels.count; row += gridThreads())
    p.labels.read(row, p.reduction.fault);
  const int strides = int(p.rounds) * kInFlight;
  Stretch<T> stretch{p, unsigned(strides * kStride), 0, 0};
  const unsigned step = gridDim.x * (kThreads / 32) * stretch.length;
  Index start = (blockIdx.x * (kThreads / 32) + warpIndex()) * stretch.length;

  for (stretch.advance(start); start < p.size; start += step, stretch.advance(step)) {
    Compute<T> sum = 0;
    int keptCells = 0;
    const auto cellOf = [](int stride) { return stride * kStride + laneIndex() * P; };
    const auto rowOf = [&](int stride) {
      return stretch.row + stretch.rowsIn(stretch.column + cellOf(stride));
    };
    const auto addPack = [&](auto isPlain, int stride, int count, uint4 bits, Index label) {
      const unsigned cell = stretch.column + cellOf(stride),
                     column = cell - stretch.rowsIn(cell) * unsigned(p.columns);
      const CellMasks masks = cellMasks(p, rowOf(stride), label, column, count);
      keptCells += __popc(masks.kept);
      sum += pass.template labelled<Square, isPlain.value>(start + cellOf(stride), count, bits, masks,
                                                           pass.liveCells(masks));
    };
    if (pass.isPlain && start + stretch.length <= p.size) {
      // The first round is on its way while the labels are read.
      prefetchToL2(p.input + start + cellOf(0) * kInFlight);
      // Detection is nearly all background, where constant masks save a third of the instructions.
      unsigned marked =
          p.labels.classes == p.columns && pass.negativeWeight != 0 ? stretch.markedStrides() : ~0u;
#pragma unroll 1
      for (int first = 0; first < strides; first += kInFlight, marked >>= kInFlight) {
        const Index at = start + cellOf(first);
        uint4 bits[kInFlight];
#pragma unroll
        for (int i = 0; i < kInFlight; i++)
          bits[i] = *reinterpret_cast<const uint4*>(p.input + at + i * kStride);
        Run<Index, kInFlight> labels;
        if (marked % (1 << kInFlight))
          labels = p.labels.values.template integers<kInFlight>([&](int i) { return rowOf(first + i); });
#pragma unroll
        for (int i = 0; i < kInFlight; i++) {
          if (marked >> i & 1) {
            addPack(std::true_type{}, first + i, P, bits[i], labels.at[i]);
          } else {
            sum += pass.template labelled<Square, true>(at + i * kStride, P, bits[i], {kAll, 0, 0}, kAll);
            keptCells += P;
          }
        }
      }
    } else {
#pragma unroll 1
      for (int stride = 0; stride < strides && start + cellOf(stride) < p.size; stride++) {
        const int count = clampCount(p.size - start - cellOf(stride), P);
        const uint4 bits = loadPack(p.input + start + cellOf(stride), count);
        addPack(std::false_type{}, stride, count, bits, p.labels.values.integer(rowOf(stride)));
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

#define FOCAL_KERNEL(name, T, ...) \
  KERNEL(name, kThreads, sizeof(T) == 8 ? 2 : sizeof(T) == 4 ? 3 : 4, FocalLoss<T>, __VA_ARGS__)
#define FOCAL_LOSS(dtype, T)                                        \
  FOCAL_KERNEL(focalLossSquare_##dtype, T, focalLossLabels<true>)   \
  FOCAL_KERNEL(focalLossGeneral_##dtype, T, focalLossLabels<false>) \
  FOCAL_KERNEL(focalLossDense_##dtype, T, focalLossDense)
FOR_REAL_DTYPES(FOCAL_LOSS)
