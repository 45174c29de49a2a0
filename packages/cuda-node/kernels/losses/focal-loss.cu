// One pass over flat packs.
#include "../common/pack.cuh"
#include "focal-cell.cuh"
#include "labels.cuh"

// @arguments
template <class T>
struct FocalLossArguments {
  Reduction reduction;
  // Its `classes` are the columns that are not padding.
  Labels labels;
  Typed targets;
  const T* input;
  T* grad;
  Index size;
  FastDivisor columns;
  // The rounds of loads in a warp's stretch: at most 4.
  Index rounds;
  double positiveWeight, negativeWeight;
  Focusing focusing;
};

// One bit for each cell of a pack.
struct CellMasks {
  unsigned scored, positive, faulty;
};

// A pack that spans rows, or holds padding or a fault. It starts `column` cells into `row`.
template <class T>
DEVICE CellMasks spanningMasks(const FocalLossArguments<T>& args, Index row, Index value, int column,
                               int count) {
  const int columns = args.columns.value, classes = args.labels.classes;
  const auto below = [count](int end) { return (1u << least(greatest(end, 0), count)) - 1; };
  CellMasks masks{};
#pragma unroll 1
  for (int start = -column;; value = args.labels.values.integer(++row)) {
    const int label = args.labels.check(row, value, args.reduction.fault);
    if (label == kFaulty)
      masks.faulty |= below(start + columns) & ~below(start);
    else if (label != kIgnored)
      masks.scored |= below(start + classes) & ~below(start);
    if (label >= 0 && unsigned(start + label) < unsigned(count)) masks.positive |= 1u << (start + label);
    if ((start += columns) >= count) return masks;
  }
}

template <class T>
DEVICE CellMasks cellMasks(const FocalLossArguments<T>& args, Index row, Index value, int column, int count) {
  constexpr int P = kPack<T>;
  const int label = args.labels.classify(value);
  if (count < P || column + P > int(args.labels.classes) || label == kFaulty)
    return spanningMasks(args, row, value, column, count);
  return {label == kIgnored ? 0u : (1u << P) - 1,
          label >= 0 && unsigned(label - column) < P ? 1u << (label - column) : 0u, 0};
}

template <class T>
struct FocalPass {
  using C = Compute<T>;
  static constexpr int P = kPack<T>;
  const FocalLossArguments<T>& args;
  const GridSum gridSum;
  const GradientScale<C> scale;
  const C positiveWeight, negativeWeight;
  const FocalCells<C> cells;
  // The loss is reduced and its tensors aligned, so that whole packs need none of finishPack's checks.
  const bool isPlain;
  Total<C> loss;
  Index scoredCells = 0;

  DEVICE explicit FocalPass(const FocalLossArguments<T>& parameters)
      : args(parameters),
        gridSum(args.reduction.sums, args.reduction.wantsSum()),
        scale(args.labels.template gradientScale<C>(args.reduction, args.grad)),
        positiveWeight(args.positiveWeight),
        negativeWeight(args.negativeWeight),
        cells(args.focusing),
        isPlain(args.reduction.isReduced && !scale.isVoid && isAligned(args.input) && isAligned(args.grad)) {}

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
      const bool varies = !Plain && scale.varies(args.reduction);
      const Values<T> scales = varies ? loadRunAs<C, P>(args.reduction.gradOutput, at, count) : Values<T>{};
#pragma unroll
      for (int i = 0; i < P; i++) {
        if (varies && gradients.at[i] != 0) gradients.at[i] *= scales.at[i];
        if (!Plain && scale.isVoid) gradients.at[i] = 0;
        if (faulty >> i & 1) gradients.at[i] = losses.at[i] = notANumber<C>();
      }
    }
    if constexpr (Plain) {
      if (args.grad) storeGlobal(args.grad + at, pack<T>(gradients));
    } else {
      if (C* to = args.reduction.template unreducedLoss<C>()) storeValues(to + at, losses, count);
      if (args.grad) storePack(args.grad + at, pack<T>(gradients), count);
    }
    return sum;
  }

  DEVICE unsigned liveCells(CellMasks masks) const {
    return masks.scored &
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
      return Square ? squaredCell < sizeof(T) == 2 > (z) : cells.negative(z);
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
      if (target == 0 || target == 1) return cells.isSquare() ? squaredCell<false>(z) : cells.negative(z);
      const Cell<C> cell = softCell(z, target, cells.gamma, cells.halfSmoothing);
      return Cell<C>{weight < 0 ? -cell.loss : cell.loss, cell.gradient};
    });
  }

  DEVICE void end() const {
    if (!args.reduction.wantsSum()) return;
    double sum = loss.value(), count = scoredCells;
    if (gridSum.finish(args.reduction.sums, sum, count)) args.reduction.template storeSum<C>(sum, count);
  }
};

constexpr int kThreads = 256;

// The neighbouring cells that one warp takes, a pack a lane at a time. It starts `column` cells into `row`.
template <class T>
struct Stretch {
  static constexpr int kStride = 32 * kPack<T>;
  const FocalLossArguments<T>& args;
  const unsigned length;
  Index row;
  unsigned column;

  DEVICE unsigned rowsIn(unsigned cells) const { return args.columns.quotient(cells); }

  DEVICE void advance(unsigned cells) {
    row += rowsIn(column += cells);
    column -= rowsIn(column) * args.columns.value;
  }

  // A bit for each stride that the label of row + `offset` makes other than background.
  DEVICE unsigned marksOf(unsigned offset, Index value) const {
    const int label = args.labels.classify(value), origin = offset * int(args.columns.value) - column;
    const int first = greatest(origin + greatest(label, 0), 0);
    const int last = least<int>(origin + (label >= 0 ? label : int(args.columns.value) - 1), length - 1);
    return label == kBackground || first > last
               ? 0
               : (2u << unsigned(last) / kStride) - (1u << unsigned(first) / kStride);
  }

  DEVICE unsigned markedStrides() const {
    const unsigned last = rowsIn(column + length - 1);
    const auto marksFrom = [&](auto count, unsigned first) {
      const auto offsetOf = [&](int i) { return least(first + 32 * i, last); };
      const auto values =
          args.labels.values.template integers<count.value>([&](int i) { return row + offsetOf(i); });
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
DEVICE void focalLossLabels(const FocalLossArguments<T>& args) {
  constexpr int P = kPack<T>, kInFlight = sizeof(T) == 4 ? 4 : 2, kStride = Stretch<T>::kStride;
  constexpr unsigned kAll = (1u << P) - 1;
  FocalPass<T> pass(args);
  // With no columns there is no pack to check the labels.
  for (Index row = gridThread(); args.size == 0 && row < args.labels.count; row += gridThreads())
    args.labels.read(row, args.reduction.fault);
  const int strides = int(args.rounds) * kInFlight;
  Stretch<T> stretch{args, unsigned(strides * kStride), 0, 0};
  const unsigned step = gridDim.x * (kThreads / 32) * stretch.length;
  Index start = (blockIdx.x * (kThreads / 32) + warpIndex()) * stretch.length;

  for (stretch.advance(start); start < args.size; start += step, stretch.advance(step)) {
    Compute<T> sum = 0;
    int scoredCells = 0;
    const auto cellOf = [](int stride) { return stride * kStride + laneIndex() * P; };
    const auto rowOf = [&](int stride) {
      return stretch.row + stretch.rowsIn(stretch.column + cellOf(stride));
    };
    const auto addPack = [&](auto isPlain, int stride, int count, uint4 bits, Index label) {
      const unsigned cell = stretch.column + cellOf(stride),
                     column = cell - stretch.rowsIn(cell) * args.columns.value;
      const CellMasks masks = cellMasks(args, rowOf(stride), label, column, count);
      scoredCells += __popc(masks.scored);
      sum += pass.template labelled<Square, isPlain.value>(start + cellOf(stride), count, bits, masks,
                                                           pass.liveCells(masks));
    };
    if (pass.isPlain && start + stretch.length <= args.size) {
      // The first round is on its way while the labels are read.
      prefetchToL2(args.input + start + cellOf(0) * kInFlight);
      // Detection is nearly all background, where constant masks save a third of the instructions.
      unsigned marked = args.labels.classes == args.columns.value && pass.negativeWeight != 0
                            ? stretch.markedStrides()
                            : ~0u;
#pragma unroll 1
      for (int first = 0; first < strides; first += kInFlight, marked >>= kInFlight) {
        const Index at = start + cellOf(first);
        uint4 bits[kInFlight];
#pragma unroll
        for (int i = 0; i < kInFlight; i++)
          bits[i] = *reinterpret_cast<const uint4*>(args.input + at + i * kStride);
        Run<Index, kInFlight> labels;
        if (marked % (1 << kInFlight))
          labels = args.labels.values.template integers<kInFlight>([&](int i) { return rowOf(first + i); });
#pragma unroll
        for (int i = 0; i < kInFlight; i++) {
          if (marked >> i & 1) {
            addPack(std::true_type{}, first + i, P, bits[i], labels.at[i]);
          } else {
            sum += pass.template labelled<Square, true>(at + i * kStride, P, bits[i], {kAll, 0, 0}, kAll);
            scoredCells += P;
          }
        }
      }
    } else {
#pragma unroll 1
      for (int stride = 0; stride < strides && start + cellOf(stride) < args.size; stride++) {
        const int count = clampCount(args.size - start - cellOf(stride), P);
        const uint4 bits = loadPack(args.input + start + cellOf(stride), count);
        addPack(std::false_type{}, stride, count, bits, args.labels.values.integer(rowOf(stride)));
      }
    }
    pass.loss.add(sum);
    pass.scoredCells += scoredCells;
  }
  pass.end();
}

template <class T>
DEVICE void focalLossDense(const FocalLossArguments<T>& args) {
  constexpr int P = kPack<T>;
  FocalPass<T> pass(args);
  for (Index at = gridThread() * P; at < args.size; at += gridThreads() * P) {
    const int count = clampCount(args.size - at, P);
    const uint4 bits = loadPack(args.input + at, count);
    pass.loss.add(pass.dense(at, count, bits, loadRunAs<Compute<T>, P>(args.targets, at, count)));
  }
  pass.end();
}

// @kernels FocalLossArguments: focalLossSquare focalLossGeneral focalLossDense
#define FOCAL_KERNEL(name, T, ...) \
  KERNEL(name, kThreads, sizeof(T) == 8 ? 2 : sizeof(T) == 4 ? 3 : 4, FocalLossArguments<T>, __VA_ARGS__)
#define FOCAL_LOSS(dtype, T)                                        \
  FOCAL_KERNEL(focalLossSquare_##dtype, T, focalLossLabels<true>)   \
  FOCAL_KERNEL(focalLossGeneral_##dtype, T, focalLossLabels<false>) \
  FOCAL_KERNEL(focalLossDense_##dtype, T, focalLossDense)
FOR_REAL_DTYPES(FOCAL_LOSS)
