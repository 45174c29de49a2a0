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
  // Of one block's piece: classes for the planes kernels, and elements for the others.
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
  ClassLossTotals<Compute<T>> totals(args.reduction);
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

  // Reads this thread's labels again.
  DEVICE void markFaultyLabels(T* composed, int threads) const {
#pragma unroll 1
    for (int index = threadIdx.x; index < positions; index += threads) {
      if (args.labels.read(firstPosition + index, args.reduction.fault) == kFaulty)
        fillWithNaN(composed, index);
    }
  }
};

constexpr int kRowThreads = 128, kRowPacks = 4;

// The gradient alone, of aligned rows, of which a piece meets at most `InFlight` a thread. Instructions would
// limit it as soon as memory does, so a block composes the piece in shared memory, and one copy stores it.
template <int InFlight, class T>
DEVICE void nllLossRows(const NllLossArguments<T>& args) {
  using C = Compute<T>;
  constexpr int P = kPack<T>;
  const Index start = Index(blockIdx.x) * args.span;
  const NllPiece<T> piece(args, start, args.labels.count * args.labels.classes);
  const auto positionOf = [&](int k) {
    return piece.firstPosition + least<int>(threadIdx.x + k * kRowThreads, piece.positions - 1);
  };
  const auto values = args.labels.values.template integers<InFlight>(positionOf);
  const GradientScale<C> scale(args.reduction);
  C scales[InFlight];
#pragma unroll
  for (int k = 0; k < InFlight; k++) scales[k] = scale.at(args.reduction, positionOf(k));
  uint4* const packs = dynamicShared<uint4>();
#pragma unroll
  for (int i = threadIdx.x, k = 0; k < kRowPacks; k++, i += kRowThreads) packs[i] = {};
  __syncthreads();

  T* const composed = dynamicShared<T>();
  bool hasFaulty = false;
#pragma unroll
  for (int index = threadIdx.x, k = 0; k < InFlight; k++, index += kRowThreads) {
    if (index >= piece.positions) break;
    const NllPosition<T> at(args, args.labels.classify(values.at[k]));
    hasFaulty |= at.label == kFaulty;
    const unsigned place = index * args.bySlab.value + at.ownerClass() - piece.lead;
    if (place < piece.length) composed[place] = narrow<T>(at.gradient(scale, scales[k]));
  }
  if (hasFaulty) piece.markFaultyLabels(composed, kRowThreads);

  T* const out = args.grad + start;
  storeFromBlock(out, packs, piece.length / P);
  if (const int i = (piece.length & -P) + threadIdx.x; i < piece.length) out[i] = composed[i];
}

// For a short inner axis. A block composes a piece in shared memory, with a thread to each label, and stores
// it in whole packs. Blocks are small and many, so that some store while others wait for their labels.
template <bool WithLoss, class T>
DEVICE void nllLossSlabs(const NllLossArguments<T>& args) {
  using C = Compute<T>;
  constexpr int P = kPack<T>;
  const Index size = args.labels.count * args.labels.classes;
  T* const composed = dynamicShared<T>();
  const auto packAt = [&](int place) -> uint4& { return *reinterpret_cast<uint4*>(composed + place); };
  ClassLossTotals<C> totals(args.reduction, WithLoss);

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
    if (hasFaulty) piece.markFaultyLabels(composed, kThreads);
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
  ClassLossTotals<C> totals(args.reduction, args.reduction.wantsSum() || args.totalWeight);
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
// @kernels NllLossArguments: nllLossPackedPlanes nllLossStreamedForward nllLossRows nllLossShortRows
#define NLL_LOSS(dtype, T)                                                                                \
  KERNEL(nllLossForward_##dtype, 256, 4, NllLossArguments<T>, nllLossForward<false>)                      \
  KERNEL(nllLossStreamedForward_##dtype, 256, sizeof(T) == 8 ? 5 : 6, NllLossArguments<T>,                \
         nllLossForward<true>)                                                                            \
  KERNEL(nllLossRows_##dtype, kRowThreads, sizeof(T) == 8 ? 12 : 16, NllLossArguments<T>, nllLossRows<1>) \
  KERNEL(nllLossShortRows_##dtype, kRowThreads, sizeof(T) == 8 ? 8 : 12, NllLossArguments<T>,             \
         nllLossRows<kInFlight>)                                                                          \
  KERNEL(nllLossSlabs_##dtype, 256, 4, NllLossArguments<T>, nllLossSlabs<true>)                           \
  KERNEL(nllLossBackwardSlabs_##dtype, 256, sizeof(T) == 8 ? 4 : 5, NllLossArguments<T>,                  \
         nllLossSlabs<false>)                                                                             \
  KERNEL(nllLossPlanes_##dtype, 256, 4, NllLossArguments<T>, nllLossPlanes<1>)                            \
  KERNEL(nllLossPackedPlanes_##dtype, 256, 3, NllLossArguments<T>, nllLossPlanes<kPack<T>>)
FOR_REAL_DTYPES(NLL_LOSS)
