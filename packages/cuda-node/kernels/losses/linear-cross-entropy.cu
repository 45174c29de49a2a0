// The steps between the products of a chunk of rows, for any number of classes.
#include "half-scales.cuh"
#include "linear-cross-entropy.cuh"
#include "rows/long-rows.cuh"

// @arguments
struct HalfScalesArguments {
  LinearLoss loss;
  HalfScales* scales;
  bool isFloat16;
};

DEVICE double eighthPower(float x) {
  const double square = isfinite(x) ? double(x) * x : 0;
  return square * square * (square * square);
}

// How many bits the adjustments can add to a gradient, while no logSumExp is past `kLargeLogit`.
DEVICE int bitsOf(const Adjustments& adjustments) {
  constexpr double kLargeLogit = 4096;
  const double rate = adjustments.scale.rate, zMass = 2 * adjustments.zLoss * kLargeLogit * fmax(rate, 1.0);
  return int(ceil(log2(rate * (1 + adjustments.gamma + zMass))));
}

// A probability of 1 / classes is subnormal in float16, so the largest possible gradient is brought to the
// top of its range. An 8-norm bounds the largest weight or gradOutput closely, and takes only a sum.
DEVICE void findHalfScales(const HalfScalesArguments& args) {
  const Reduction& reduction = args.loss.reduction;
  const Labels& labels = args.loss.labels;
  const GradientScale<float> scale = labels.gradientScale<float>(reduction, true);
  const GridSum gridSum(reduction.sums);
  double weights = 0, gradOutputs = 0;
  if (args.isFloat16 && labels.weights) {
    for (Index c = gridThread(); c < labels.classes; c += gridThreads())
      weights += eighthPower(labels.weight<float>(c));
  }
  if (args.isFloat16 && scale.varies(reduction)) {
    for (Index row = gridThread(); row < labels.count; row += gridThreads()) {
      if (labels.isScored(labels.values.integer(row))) gradOutputs += eighthPower(scale.at(reduction, row));
    }
  }
  if (!gridSum.finish(reduction.sums, weights, gradOutputs)) return;
  const auto bitsOfNorm = [](double sum) { return sum > 0 ? ilogb(sum) / 8 + 1 : 0; };
  const int bits =
      args.isFloat16 ? 15 - bitsOfNorm(weights) - bitsOfNorm(gradOutputs) - bitsOf(args.loss.adjustments) : 0;
  const float boost = ldexpf(1, greatest(-100, least(bits, 60)));
  *args.scales = {scale.shared / boost, boost};
}

// @arguments
template <class T>
struct ScoreArguments {
  LinearLoss loss;
  RowLayout layout;
  // In the compute dtype. Rows start on a pack.
  const void* logits;
  const T* bias;
  // It may lie over the logits: in 16 bits, only if a row takes one round.
  T* gradLogits;
  Index logitStride, gradStride;
  // The position of the chunk's first row.
  Index first;
  const HalfScales* scales;
  // One for each row of the chunk, or null.
  bool* areSkipped;
  // The loss and weight of the chunks so far.
  double2* carried;
};

template <class T, Target Kind, bool Adjusts>
struct Score : LinearRow<Compute<T>, Kind, Adjusts> {
  using C = Compute<T>;
  using Base = LinearRow<C, Kind, Adjusts>;
  using Share = RowShare<Score>;
  static constexpr int P = kPack<C>;

  const ScoreArguments<T>& chunk;
  const int classes;

  DEVICE explicit Score(const ScoreArguments<T>& args)
      : Base(args.loss), chunk(args), classes(args.layout.classes) {}

  DEVICE const C* input() const { return static_cast<const C*>(__builtin_assume_aligned(chunk.logits, 16)); }
  DEVICE void stageExtra(C*, Index) const {}

  DEVICE auto begin(Index position) {
    auto row = Base::begin(position);
    if (sizeof(T) == 2 && chunk.scales)
      row.scale = chunk.scales->boost * (this->scale.varies(this->args.reduction) ? row.scale : 1);
    return row;
  }

  DEVICE void add(typename Base::Sums& sums, C x, C, int c) const {
    if (!Base::kIsSoft || c < classes) Base::add(sums, x, 0, c);
  }

  DEVICE C biasOf(int c) const { return chunk.bias ? widen(chunk.bias[c]) : C(0); }

  // Awaits a round's packs, adds their bias, and masks what lies past the last class.
  DEVICE void complete(const Share& share, int first, int count) const {
    awaitCopies();
    const auto packAt = [&](int i) -> Values<C>& {
      return *reinterpret_cast<Values<C>*>(share.stash + i * blockDim.x);
    };
    const int whole = count > 0 && share.classOf(first + count - 1) + P > classes ? count - 1 : count;
    const int quick = isAligned(chunk.bias) ? greatest(whole, 0) : 0;
    if (chunk.bias) {
#pragma unroll 4
      for (int i = 0; i < quick; i++) {
        const Values<C> bias = loadRun<P>(chunk.bias + share.classOf(first + i));
        Values<C> x = packAt(i);
#pragma unroll
        for (int j = 0; j < P; j++) x.at[j] += bias.at[j];
        packAt(i) = x;
      }
    }
#pragma unroll 1
    for (int i = quick; i < count; i++) {
      const int c = share.classOf(first + i);
      Values<C> x = packAt(i);
#pragma unroll
      for (int j = 0; j < P; j++) x.at[j] = c + j < classes ? x.at[j] + biasOf(c + j) : -C(INFINITY);
      packAt(i) = x;
    }
    // They are read back as another type.
    asm volatile("" ::: "memory");
  }

  DEVICE void emitRound(const Share& share, const typename Base::Row& row, T* to, int first,
                        int count) const {
#pragma unroll 2
    for (int i = 0, c = share.classOf(first); i < count; i++, c += share.classStep) {
      Values<C> y = unpack<C>(share.stash[i * blockDim.x]);
#pragma unroll
      for (int j = 0; j < P; j++) y.at[j] = this->emit(row, y.at[j], 0, least(c + j, classes - 1));
      if (row.isConstant || unsigned(row.picked - c) < P) {
#pragma unroll
        for (int j = 0; j < P; j++) y.at[j] = this->amend(row, y.at[j], c + j);
      }
      using Bits = std::conditional_t<sizeof(T) == 2, uint2, uint4>;
      __stwb(reinterpret_cast<Bits*>(to + c), bitCast<Bits>(narrowRun<T>(y)));
    }
  }

  DEVICE void end() const {
    const LinearLoss& loss = chunk.loss;
    if (!loss.reduction.wantsSum() && !loss.totalWeight) return;
    double sum = this->totals.loss.value(), weight = this->totals.weight.value();
    if (!this->totals.gridSum.finish(loss.reduction.sums, sum, weight)) return;
    if (chunk.first > 0) sum += chunk.carried->x, weight += chunk.carried->y;
    *chunk.carried = {sum, weight};
    if (chunk.first + chunk.layout.outer < loss.labels.count) return;
    loss.reduction.template storeSum<C>(sum, weight);
    if (loss.totalWeight) *static_cast<C*>(loss.totalWeight) = C(weight);
  }
};

// As longRows, for rows that are padded to whole packs.
template <class T, Target Kind, bool Adjusts>
DEVICE void score(const ScoreArguments<T>& args) {
  using Op = Score<T, Kind, Adjusts>;
  using C = Compute<T>;
  Op op(args);
  const RowLayout& layout = args.layout;
  const int lanes = layout.lanes, cluster = layout.group, capacity = layout.capacity;
  const int laneBits = log2Exact(lanes), clusterBits = log2Exact(cluster);
  const int rowsPerBlock = blockDim.x >> laneBits, rows = layout.outer;
  const int member = ((blockIdx.x & (cluster - 1)) << laneBits) + (threadIdx.x & (lanes - 1));
  const int packs = (divideUp(op.classes, Op::P) - member + lanes * cluster - 1) >> (laneBits + clusterBits);
  RowShare<Op> share{dynamicShared<uint4>() + threadIdx.x, nullptr, 0, member * Op::P,
                     lanes * cluster * Op::P};

  int parity = 0;
  for (int firstRow = (blockIdx.x >> clusterBits) * rowsPerBlock; firstRow < rows;
       firstRow += (gridDim.x >> clusterBits) * rowsPerBlock, parity ^= 1) {
    const int index = firstRow + (threadIdx.x >> laneBits);
    const bool isReal = index < rows, isLeader = isReal && member == 0;
    const int mine = isReal ? packs : 0;
    share.rowStart = index * args.logitStride;
    share.stage(op, 0, least(mine, capacity));
    auto row = isReal ? op.begin(args.first + index) : typename Op::Row{};
    const bool hasPicked = isReal && row.picked >= 0;
    const C picked = hasPicked ? op.input()[share.rowStart + row.picked] + op.biasOf(row.picked) : C(0);

    auto sums = Op::Sums::empty();
    int first = 0;
    for (;; first += capacity) {
      op.complete(share, first, least(mine - first, capacity));
      // The merge then waits for this load too, so it is over before any thread overwrites the row.
      if (first == 0 && hasPicked) sums.max = fmax(sums.max, op.logit(picked));
      if (Op::kMasksPicked) share.mask(row.picked, first, least(mine - first, capacity));
      share.accumulate(op, sums, first, least(mine - first, capacity));
      if (first + capacity >= mine) break;
      share.stage(op, first + capacity, least(mine - first - capacity, capacity));
    }
    mergeRow(sums, lanes, cluster, parity, op.rate());
    op.finish(row, sums, picked, args.first + index, isLeader);
    if (!args.gradLogits) continue;

    if (isLeader && args.areSkipped) args.areSkipped[index] = Op::isSkipped(row);
    for (;; first -= capacity) {
      op.emitRound(share, row, args.gradLogits + index * args.gradStride, first,
                   least(mine - first, capacity));
      if (first == 0) break;
      share.stage(op, first - capacity, capacity);
      op.complete(share, first - capacity, capacity);
    }
  }
  // A block's shared memory must outlast its neighbours' reads.
  if (cluster > 1) syncCluster();
  op.end();
}

// @kernels HalfScalesArguments: linearHalfScales
// @kernels ScoreArguments: linearScore linearScoreSmoothed linearAdjusted linearAdjustedSmoothed
KERNEL(linearHalfScales_any, 256, 4, HalfScalesArguments, findHalfScales)
#define SCORE(symbol, T, Kind, Adjusts) \
  KERNEL(symbol, 512, sizeof(T) == 8 ? 1 : 2, ScoreArguments<T>, score<T, Target::Kind, Adjusts>)
#define LINEAR_STEPS(dtype, T)                                  \
  SCORE(linearScore_##dtype, T, kLabels, false)                 \
  SCORE(linearScoreSmoothed_##dtype, T, kSmoothedLabels, false) \
  SCORE(linearAdjusted_##dtype, T, kLabels, true)               \
  SCORE(linearAdjustedSmoothed_##dtype, T, kSmoothedLabels, true)
FOR_REAL_DTYPES(LINEAR_STEPS)
