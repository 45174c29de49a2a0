// The gradient is almost all zeros. One launch writes all of it, so nothing clears it first.
#include "../common/pack.cuh"
#include "labels.cuh"

// @arguments
template <class T>
struct NllLossArguments {
  Reduction reduction;
  Labels labels;
  const T* input;
  T* grad;
  Compute<T>* totalWeight;
  Index inner;
  // For the slabs and rows kernels: by inner, and by classes · inner, which is at most 2^30.
  FastDivisor byInner, bySlab;
  // Of one block's piece: classes for the planes kernels, elements for the slabs kernels.
  Index span;
};

constexpr int kThreads = 256, kInFlight = 4;

template <class T>
struct NllPosition {
  using C = Compute<T>;
  int label;
  C weight;

  DEVICE NllPosition(const NllLossArguments<T>& args, int givenLabel)
      : label(givenLabel), weight(givenLabel >= 0 ? args.labels.template weight<C>(givenLabel) : C(0)) {}

  // The piece that holds this class adds the position's loss, so it has read the input before writing over
  // it.
  DEVICE int ownerClass() const { return greatest(label, 0); }

  DEVICE C loss(T picked) const {
    return label == kFaulty ? notANumber<C>() : weight == 0 ? C(0) : -weight * widen(picked);
  }

  DEVICE C gradient(const GradientScale<C>& scale, C positionScale) const {
    return weight == 0 || scale.isVoid ? C(0) : -weight * positionScale;
  }
};

template <class T>
DEVICE T loadStreaming(const T* from) {
  if constexpr (sizeof(T) == 2)
    return {__ldcs(&from->bits)};
  else
    return __ldcs(from);
}

// The loss alone: one element a position. It leaves the divisor for a gradient that follows. An input that
// `Streams` is too large for L2, and is the first that L2 gives up, so that the labels stay there.
template <bool Streams, class T>
DEVICE void nllLossForward(const NllLossArguments<T>& args) {
  constexpr int kPositions = Streams ? 2 : 8;
  ClassLossTotals<Compute<T>> totals;
  const Index step = gridThreads(), count = args.labels.count;
  for (Index first = gridThread(); first < count; first += kPositions * step) {
    const auto values = args.labels.template batch<kPositions>(first, step, count);
    T picked[kPositions];
#pragma unroll
    for (int i = 0; i < kPositions; i++) {
      const Index position = first + i * step, slab = args.inner == 1 ? position : position / args.inner;
      const int label = args.labels.classify(values.at[i]);
      const T* from = args.input + position + (slab * (args.labels.classes - 1) + label) * args.inner;
      picked[i] = label < 0 || !args.input ? T{} : Streams ? loadStreaming(from) : *from;
    }
#pragma unroll
    for (int i = 0; i < kPositions; i++) {
      const Index position = first + i * step;
      const NllPosition<T> at(args, args.labels.check(position, values.at[i], args.reduction.fault));
      if (position < count) totals.add(args.reduction, position, at.loss(picked[i]), at.weight);
    }
  }
  totals.store(args.reduction, args.totalWeight);
}

constexpr int kRowThreads = 128;

// A block's part of a gradient whose rows are at least a pack long, so that a pack meets at most two labels.
template <class T>
struct NllRows {
  using C = Compute<T>;
  static constexpr int P = kPack<T>, kStride = kRowThreads * P;
  const NllLossArguments<T>& args;
  const int classes;
  Index firstRow;
  // From the thread's first element: where it goes, how far into `firstRow` it is, and how many are left.
  T* out;
  int lead, left;

  DEVICE explicit NllRows(const NllLossArguments<T>& arguments)
      : args(arguments), classes(args.bySlab.value) {
    const Index start = Index(blockIdx.x) * kInFlight * kStride;
    firstRow = start >> 31 ? start / classes : args.bySlab.quotient(start);
    out = args.grad + start + threadIdx.x * P;
    lead = unsigned(start) - unsigned(firstRow) * classes + threadIdx.x * P;
    left = clampCount(args.labels.count * classes - start, kInFlight * kStride) - threadIdx.x * P;
  }

  // False if a label is bad.
  template <bool ScaleVaries, class Label>
  DEVICE bool storeWholePacks(const Label* labels) const {
    const C* const gradOutput = static_cast<const C*>(args.reduction.gradOutput.memory) + firstRow;
    Label values[kInFlight][2] = {};
    C scales[kInFlight][2] = {};
    int columns[kInFlight];
    labels += firstRow;
#pragma unroll
    for (int k = 0; k < kInFlight; k++) {
      const unsigned row = args.bySlab.quotient(lead + k * kStride);
      columns[k] = lead + k * kStride - row * classes;
#pragma unroll
      for (int next = 0; next < 2; next++) {
        if (k * kStride + P > left || (next && columns[k] + P <= classes)) continue;
        values[k][next] = (labels + row)[next];
        if (ScaleVaries) scales[k][next] = (gradOutput + row)[next];
      }
    }
    const C shared = ScaleVaries ? C(0) : 0 - GradientScale<C>(args.reduction).shared;
    bool isSound = true;
#pragma unroll
    for (int k = 0; k < kInFlight; k++) {
      // A bit for the element that each label picks, if it is in the pack. A label that was not loaded is
      // not.
      unsigned hits[2];
#pragma unroll
      for (int next = 0; next < 2; next++) {
        const Index label = values[k][next];
        const bool isIgnored = label == args.labels.ignoreIndex;
        isSound &= isIgnored | (label + 0ull < unsigned(classes));
        hits[next] = __funnelshift_lc(0, !isIgnored, unsigned(label) + next * classes - columns[k]);
      }
      Values<T> run;
#pragma unroll
      for (int i = 0; i < P; i++) {
        if (ScaleVaries)
          run.at[i] = hits[0] >> i & 1 ? -scales[k][0] : hits[1] >> i & 1 ? -scales[k][1] : C(0);
        else
          run.at[i] = (hits[0] | hits[1]) >> i & 1 ? shared : C(0);
      }
      if (k * kStride + P <= left) storeStreaming(out + k * kStride, pack<T>(run));
    }
    return isSound;
  }

  // The thread's elements from `first` on, one at a time.
  DEVICE void storeChecked(int first) const {
    const GradientScale<C> scale(args.reduction);
#pragma unroll 1
    for (int i = first; i < left; i += (i + 1) % P ? 1 : kStride - P + 1) {
      const int row = args.bySlab.quotient(lead + i),
                label = args.labels.read(firstRow + row, args.reduction.fault);
      const C gradient =
          label == lead + i - row * classes ? 0 - scale.at(args.reduction, firstRow + row) : C(0);
      out[i] = narrow<T>(label == kFaulty ? notANumber<C>() : gradient);
    }
  }
};

// The gradient alone, aligned and with no class weights. It is a fill with no barrier: each thread loads the
// labels of its own packs, which its neighbours share through L1. Instructions limit it as soon as memory
// does.
template <bool ScaleVaries, class T>
DEVICE void nllLossRows(const NllLossArguments<T>& args) {
  const NllRows<T> rows(args);
  const Typed& labels = args.labels.values;
  const auto store = [&](auto* typed) { return rows.template storeWholePacks<ScaleVaries>(typed); };
  const bool isSound = labels.dtype == kInt64   ? store(static_cast<const Index*>(labels.memory))
                       : labels.dtype == kInt32 ? store(static_cast<const int*>(labels.memory))
                                                : store(static_cast<const unsigned char*>(labels.memory));
  const bool hasPartPack = rows.left > 0 && (rows.left - 1) % rows.kStride < rows.P - 1;
  if (!isSound || hasPartPack) rows.storeChecked(isSound ? rows.left & -rows.kStride : 0);
}

// A flat piece of the gradient, and the positions of the [classes, inner] slabs that it touches.
template <class T>
struct NllPiece {
  const NllLossArguments<T>& args;
  Index firstPosition;
  // `lead` is how far into its first slab it starts.
  int lead, length, positions;

  DEVICE NllPiece(const NllLossArguments<T>& arguments, Index start, Index size)
      : args(arguments), length(clampCount(size - start, args.span)) {
    const Index firstSlab = start >> 31 ? start / args.bySlab.value : args.bySlab.quotient(start);
    firstPosition = firstSlab * args.byInner.value;
    lead = unsigned(start) - unsigned(firstSlab) * args.bySlab.value;
    positions = (args.bySlab.quotient(lead + length - 1) + 1) * args.byInner.value;
  }

  // The place of class c of the piece's position `index`, which may be before the piece or after it.
  DEVICE int placeOf(int index, int c) const {
    return (args.byInner.quotient(index) * (int(args.labels.classes) - 1) + c) * args.byInner.value + index -
           lead;
  }

  DEVICE void fillWithNaN(T* composed, int index) const {
    const int origin = placeOf(index, 0), inner = args.byInner.value;
    const int end = least<Index>(length, Index(origin) + args.bySlab.value);
#pragma unroll 1
    for (int i = origin < 0 ? origin + args.byInner.quotient(inner - 1 - origin) * inner : origin; i < end;
         i += inner)
      composed[i] = narrow<T>(notANumber<Compute<T>>());
  }
};

// For a short inner axis. A block composes a piece in shared memory, with a thread to each label, and stores
// it in whole packs. Blocks are small and many, so that some store while others wait for their labels.
template <bool WithLoss, class T>
DEVICE void nllLossSlabs(const NllLossArguments<T>& args) {
  using C = Compute<T>;
  constexpr int P = kPack<T>;
  const Index size = args.labels.count * args.labels.classes;
  T* const composed = dynamicShared<T>();
  const auto packAt = [&](int place) -> uint4& { return *reinterpret_cast<uint4*>(composed + place); };
  ClassLossTotals<C> totals;

  Index start = Index(blockIdx.x) * args.span;
  do {
    const NllPiece<T> piece(args, start, size);
    const bool scaleVaries = GradientScale<C>::varies(args.reduction);
    Run<Index, kInFlight> values;
    C scales[kInFlight];
    const auto loadFrom = [&](int first) {
      const auto positionOf = [&](int k) {
        return piece.firstPosition + least(first + k * kThreads, piece.positions - 1);
      };
#pragma unroll
      for (int k = 0; k < kInFlight; k++)
        scales[k] = scaleVaries ? loadAs<C>(args.reduction.gradOutput, positionOf(k)) : C(0);
      values = args.labels.values.template integers<kInFlight>(positionOf);
    };
    loadFrom(threadIdx.x);
#pragma unroll 4
    for (int i = threadIdx.x * P; i < piece.length; i += kThreads * P) packAt(i) = {};
    const auto scale = args.labels.template gradientScale<C>(args.reduction, true);
    __syncthreads();

    bool hasFaulty = false;
#pragma unroll 1
    for (int first = threadIdx.x; first < piece.positions;) {
#pragma unroll
      for (int k = 0; k < kInFlight; k++) {
        const int index = first + k * kThreads;
        if (index >= piece.positions) break;
        const NllPosition<T> at(args, args.labels.classify(values.at[k]));
        hasFaulty |= at.label == kFaulty;
        const unsigned place = piece.placeOf(index, at.ownerClass());
        if (place >= piece.length) continue;
        composed[place] = narrow<T>(at.gradient(scale, scaleVaries ? scales[k] : scale.shared));
        if (WithLoss)
          totals.add(args.reduction, piece.firstPosition + index, at.loss(args.input[start + place]),
                     at.weight);
      }
      if ((first += kInFlight * kThreads) < piece.positions) loadFrom(first);
    }
#pragma unroll 1
    for (int index = threadIdx.x; hasFaulty && index < piece.positions; index += kThreads) {
      if (args.labels.read(piece.firstPosition + index, args.reduction.fault) == kFaulty)
        piece.fillWithNaN(composed, index);
    }
    __syncthreads();

    T* const out = args.grad + start;
    const int packed = isAligned(out) ? piece.length & -P : 0;
    int i = threadIdx.x * P;
#pragma unroll 4
    for (; i < packed; i += kThreads * P) storeStreaming(out + i, packAt(i));
#pragma unroll 1
    for (; i < piece.length; i += kThreads * P) storeElements(out + i, packAt(i), least(piece.length - i, P));
  } while (WithLoss && (start += Index(gridDim.x) * args.span) < size);
  if (WithLoss) totals.store(args.reduction, args.totalWeight);
}

// For a long inner axis, as in NCHW: a thread takes V neighbouring positions and walks down the classes.
template <int V, class T>
DEVICE void nllLossPlanes(const NllLossArguments<T>& args) {
  using C = Compute<T>;
  const auto scale = args.labels.template gradientScale<C>(args.reduction, true);
  const Index classes = args.labels.classes, runs = args.labels.count / V;
  ClassLossTotals<C> totals;
  for (Index task = gridThread(), tasks = runs * divideUp(classes, args.span); task < tasks;
       task += gridThreads()) {
    const Index part = task / runs, position = (task - part * runs) * V;
    const Index origin = position + position / args.inner * (classes - 1) * args.inner;
    const int first = part * args.span, end = least(classes, first + args.span);
    const auto values = args.labels.values.template integers<V>([&](int i) { return position + i; });
    int labels[V];
    Values<T> hits, misses;
#pragma unroll
    for (int i = 0; i < V; i++) {
      const NllPosition<T> at(
          args, labels[i] = args.labels.check(position + i, values.at[i], args.reduction.fault));
      const int owner = at.ownerClass();
      if (args.input && owner >= first && owner < end) {
        totals.add(args.reduction, position + i, at.loss(args.input[origin + i + owner * args.inner]),
                   at.weight);
      }
      hits.at[i] = at.gradient(scale, scale.at(args.reduction, position + i));
      misses.at[i] = at.label == kFaulty ? notANumber<C>() : C(0);
    }
    T* to = args.grad + origin + first * args.inner;
    for (int c = first; c < end; c++, to += args.inner) {
      Values<T> run;
#pragma unroll
      for (int i = 0; i < V; i++) run.at[i] = c == labels[i] ? hits.at[i] : misses.at[i];
      if constexpr (V == 1)
        *to = narrow<T>(run.at[0]);
      else
        storePack(to, pack<T>(run));
    }
  }
  totals.store(args.reduction, args.totalWeight);
}

// @kernels NllLossArguments: nllLossForward nllLossSlabs nllLossBackwardSlabs nllLossPlanes
// @kernels NllLossArguments: nllLossPackedPlanes nllLossStreamedForward nllLossRows nllLossScaledRows
#define NLL_LOSS(dtype, T)                                                                     \
  KERNEL(nllLossForward_##dtype, 256, 4, NllLossArguments<T>, nllLossForward<false>)           \
  KERNEL(nllLossStreamedForward_##dtype, 256, sizeof(T) == 8 ? 5 : 6, NllLossArguments<T>,     \
         nllLossForward<true>)                                                                 \
  KERNEL(nllLossRows_##dtype, kRowThreads, sizeof(T) == 8 ? 10 : 12, NllLossArguments<T>,      \
         nllLossRows<false>)                                                                   \
  KERNEL(nllLossScaledRows_##dtype, kRowThreads, sizeof(T) == 8 ? 8 : 12, NllLossArguments<T>, \
         nllLossRows<true>)                                                                    \
  KERNEL(nllLossSlabs_##dtype, 256, 4, NllLossArguments<T>, nllLossSlabs<true>)                \
  KERNEL(nllLossBackwardSlabs_##dtype, 256, sizeof(T) == 8 ? 4 : 5, NllLossArguments<T>,       \
         nllLossSlabs<false>)                                                                  \
  KERNEL(nllLossPlanes_##dtype, 256, 4, NllLossArguments<T>, nllLossPlanes<1>)                 \
  KERNEL(nllLossPackedPlanes_##dtype, 256, 3, NllLossArguments<T>, nllLossPlanes<kPack<T>>)
FOR_REAL_DTYPES(NLL_LOSS)
