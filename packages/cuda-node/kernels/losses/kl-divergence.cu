// Part of a warp, a block or a cluster takes a row, as in rows/long-rows.cuh. Both operands stay on chip
// between the pass that finds their softmaxes and the pass that compares them.
#include "labels.cuh"
#include "rows/merge-row.cuh"
#include "rows/row-op.cuh"
#include "rows/row-packs.cuh"

// @arguments
template <class T>
struct KlDivergenceArguments {
  RowLayout layout;
  Reduction reduction;
  // What tokenLabels gave. Their values are absent if every position is kept.
  Labels labels;
  const T* input;
  Typed target;
  T* grad;
  // 1 / temperature.
  double rate;
};

// (exp(r) - 1 - r) / r, for |r| < 1 / 2. The first is fitted at Chebyshev's nodes, and good to 9e-7.
DEVICE float expBeyondLinear(float r) {
  return fmaf(fmaf(fmaf(fmaf(0.00139666093f, r, 0.00839555264f), r, 0.0416661799f), r, 0.166662768f), r,
              0.5f) *
         r;
}
DEVICE double expBeyondLinear(double r) {
  constexpr int kDegree = 15;
  double coefficient = 1;
#pragma unroll
  for (int k = 2; k <= kDegree; k++) coefficient /= k;
  double sum = coefficient;
#pragma unroll
  for (int k = kDegree; k > 2; k--) sum = fma(sum, r, coefficient *= k);
  return sum * r;
}

// exp(x · rate + shift), where all but x are the same for a whole row.
DEVICE float exponentialOf(float x, float rate, float shift) {
  return approximateExp2(fmaf(x, rate * 1.44269504f, shift * 1.44269504f));
}
DEVICE double exponentialOf(double x, double rate, double shift) { return exp(fma(x, rate, shift)); }

template <class C>
struct Softmaxes {
  RowSums<C, true, false> input, target;

  DEVICE void mergeLanes(int lanes, C rate) { input.mergeLanes(lanes, rate), target.mergeLanes(lanes, rate); }
};

template <class C>
struct Cost {
  C sum;

  DEVICE void mergeLanes(int lanes, UnitRate) { sum = warpSum(sum, lanes); }
};

// Shared memory holds the target as T if that `IsAlike`, and otherwise in the compute dtype.
template <class T, bool IsAlike>
struct ComparedRow {
  using C = Compute<T>;
  using Sums = RowSums<C, true, false>;
  using Held = std::conditional_t<IsAlike, uint4, Values<T>>;
  static constexpr int P = kPack<T>;

  const KlDivergenceArguments<T>& args;
  const RowPacks<T> packs;
  // The thread takes the packs member + i · step.
  const int member, step;
  const C rate;
  uint4* const inputs = dynamicShared<uint4>() + threadIdx.x;
  Held* const targets =
      reinterpret_cast<Held*>(dynamicShared<uint4>() + args.layout.capacity * blockDim.x) + threadIdx.x;

  DEVICE Values<T> convertedTarget(int pack) const {
    const int first = packs.firstClass(pack);
    if (packs.isWhole(pack)) return loadRunAs<C, P>(args.target, packs.start + first, P);
    Values<T> y;
#pragma unroll
    for (int j = 0; j < P; j++)
      y.at[j] = packs.has(first + j) ? loadConverted<C>(args.target, packs.start + first + j) : -C(INFINITY);
    return y;
  }

  // Those of a round's packs that move in one access: all but a row's first and last, which may be partial.
  struct Plain {
    int begin, end;
  };
  DEVICE Plain plainOf(bool areAligned, int first, int count) const {
    if (!areAligned || count <= 0) return {0, 0};
    const int begin = !packs.isWhole(member + first * step);
    return {begin, greatest(begin, count - !packs.isWhole(member + (first + count - 1) * step))};
  }

  // The others come last, since their loads wait.
  DEVICE void stage(int first, int count) const {
    const auto [begin, end] =
        plainOf(IsAlike && isAligned(args.input) && isAligned(args.target.memory), first, count);
    const Index at = packs.start / P + member + (first + begin) * step;
    const uint4 *x = reinterpret_cast<const uint4*>(args.input) + at,
                *y = static_cast<const uint4*>(args.target.memory) + at;
#pragma unroll 4
    for (int slot = begin * blockDim.x; slot < end * int(blockDim.x);
         slot += blockDim.x, x += step, y += step)
      copyAsync(inputs + slot, x), copyAsync(reinterpret_cast<uint4*>(targets + slot), y);
#pragma unroll 1
    for (int i = begin ? 0 : end; i < count; i = greatest(i + 1, end)) {
      const int pack = member + (first + i) * step;
      packs.stage(inputs + i * blockDim.x, args.input, pack);
      if constexpr (IsAlike)
        packs.stage(targets + i * blockDim.x, static_cast<const T*>(args.target.memory), pack);
      else
        targets[i * blockDim.x] = convertedTarget(pack);
    }
    awaitCopies();
  }

  DEVICE static Values<T> valuesOf(uint4 bits) { return unpack<T>(bits); }
  DEVICE static Values<T> valuesOf(const Values<T>& values) { return values; }
  DEVICE static C maxOf(C highest, const uint4* held, int count) { return stashMax<T>(highest, held, count); }
  DEVICE static C maxOf(C highest, const Values<T>* held, int count) {
#pragma unroll 2
    for (int i = 0; i < count; i++) {
      const Values<T> values = held[i * blockDim.x];
#pragma unroll
      for (int j = 0; j < P; j++) highest = fmax(highest, values.at[j]);
    }
    return highest;
  }

  template <class Pack>
  DEVICE void accumulate(Sums& sums, const Pack* held, int count) const {
    sums.raise(maxOf(sums.max, held, count), rate);
    Sums round = Sums::empty(sums.max);
#pragma unroll 2
    for (int i = 0; i < count; i++) {
      const Values<T> x = valuesOf(held[i * blockDim.x]);
#pragma unroll
      for (int j = 0; j < P; j++) {
        const C share = exponentialOf(x.at[j] - round.max, rate, C(0));
        round.sum.add(x.at[j] == round.max, share);
      }
    }
    sums.addLevel(round);
  }

  // Gives Σ q · (exp(r) - 1 - r) with r = ln p - ln q, and stores any gradient.
  DEVICE C compare(const Softmaxes<C>& row, C scale, T* grad, int first, int count) const {
    const auto logTotal = [](const Sums& sums) {
      return sums.excess() >= 0 ? logOnePlus(sums.excess()) : notANumber<C>();
    };
    const C ofInput = logTotal(row.input), ofTarget = logTotal(row.target), logRatio = ofInput - ofTarget;
    const Plain plain = plainOf(grad && isAligned(grad), first, count);
    uint4* to = reinterpret_cast<uint4*>(grad) + packs.start / P + member + first * step;
    C cost = 0;
    const uint4* input = inputs;
    const Held* target = targets;
#pragma unroll 1
    for (int i = 0; i < count; i++, to += step) {
      const Values<T> x = valuesOf(*input), y = valuesOf(*target);
      input += blockDim.x, target += blockDim.x;
      Values<T> gradient;
      C terms = 0;
#pragma unroll
      for (int j = 0; j < P; j++) {
        const C dx = x.at[j] - row.input.max, dy = y.at[j] - row.target.max;
        const C p = exponentialOf(dx, rate, -ofInput), q = exponentialOf(dy, rate, -ofTarget);
        const C r = fma(dx - dy, rate, -logRatio), linear = q * r, curve = expBeyondLinear(r);
        const bool isClose = fabs(r) < C(0.5);
        const C difference = p - q, near = linear * curve, far = q == 0 ? difference : difference - linear;
        terms += isClose ? near : far;
        gradient.at[j] = (isClose ? fma(linear, curve, linear) : difference) * scale;
      }
      cost += terms;
      if (unsigned(i - plain.begin) < unsigned(plain.end - plain.begin))
        storeGlobal(to, pack<T>(gradient));
      else if (grad)
        packs.store(grad, member + (first + i) * step, pack<T>(gradient));
    }
    return cost;
  }

  DEVICE void fill(C value) const {
    Values<T> values;
#pragma unroll
    for (int j = 0; j < P; j++) values.at[j] = value;
    for (int i = member; i < packs.count(); i += step) packs.store(args.grad, i, pack<T>(values));
  }
};

template <class T, bool IsAlike>
DEVICE void klDivergence(const KlDivergenceArguments<T>& args) {
  using C = Compute<T>;
  using Row = ComparedRow<T, IsAlike>;
  const RowLayout& layout = args.layout;
  const Reduction& reduction = args.reduction;
  const GradientScale<C> scale = args.labels.template gradientScale<C>(reduction, args.grad);
  const int lanes = layout.lanes, cluster = layout.group, capacity = layout.capacity;
  const int laneBits = log2Exact(lanes), clusterBits = log2Exact(cluster),
            rowsPerBlock = blockDim.x >> laneBits;
  const int member = ((blockIdx.x & (cluster - 1)) << laneBits) + (threadIdx.x & (lanes - 1));
  ClassLossTotals<C> totals(reduction);

  int parity = 0;
  for (Index firstRow = Index(blockIdx.x >> clusterBits) * rowsPerBlock; firstRow < layout.outer;
       firstRow += Index(gridDim.x >> clusterBits) * rowsPerBlock, parity ^= 1) {
    const Index position = firstRow + (threadIdx.x >> laneBits);
    const bool isReal = position < layout.outer, isLeader = isReal && member == 0;
    const int label = !isReal                     ? kIgnored
                      : args.labels.values.memory ? args.labels.read(position, nullptr)
                                                  : 0;
    const Row row{args, {position, int(layout.classes)}, member, lanes * cluster, C(args.rate)};
    const int mine = label < 0 ? 0 : (row.packs.count() - member + row.step - 1) >> (laneBits + clusterBits);

    Softmaxes<C> softmaxes{Row::Sums::empty(), Row::Sums::empty()};
    int first = 0;
    for (;; first += capacity) {
      const int count = least(mine - first, capacity);
      row.stage(first, count);
      row.accumulate(softmaxes.input, row.inputs, count);
      row.accumulate(softmaxes.target, row.targets, count);
      if (first + capacity >= mine) break;
    }
    mergeRow(softmaxes, lanes, cluster, parity, row.rate);

    const C unscored = label == kFaulty ? notANumber<C>() : C(0);
    const C rowScale = label < 0 ? 0 : scale.at(reduction, position) * row.rate;
    Cost<C> cost{unscored};
    T* const grad = scale.isVoid ? nullptr : args.grad;
    for (;; first -= capacity) {
      cost.sum += row.compare(softmaxes, rowScale, grad, first, least(mine - first, capacity));
      if (first == 0) break;
      row.stage(first - capacity, capacity);
    }
    if ((label < 0 || scale.isVoid) && isReal && args.grad) row.fill(unscored);
    if (reduction.unreducedLoss<C>()) mergeRow(cost, lanes, cluster, parity, UnitRate{});
    if (isLeader)
      totals.add(reduction, position, cost.sum, label >= 0);
    else if (reduction.isReduced)
      totals.loss.add(cost.sum);
  }
  // A block's shared memory must outlast its neighbours' reads.
  if (cluster > 1) syncCluster();
  totals.store(reduction, nullptr);
}

// @kernels KlDivergenceArguments: klDivergence klDivergenceMixed
#define KL_DIVERGENCE(dtype, T)                                                         \
  KERNEL(klDivergence_##dtype, 512, 1, KlDivergenceArguments<T>, klDivergence<T, true>) \
  KERNEL(klDivergenceMixed_##dtype, 512, 1, KlDivergenceArguments<T>, klDivergence<T, false>)
FOR_REAL_DTYPES(KL_DIVERGENCE)
