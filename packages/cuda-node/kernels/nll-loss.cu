// The gradient is almost all zeros. One launch writes all of it, so nothing clears it first.
#include "common/labels.cuh"
#include "common/pack.cuh"

template <class T>
struct NllLoss {
  Reduction reduction;
  Labels labels;
  const T* input;
  T* grad;
  Compute<T>* totalWeight;
  Index outer, inner;
  // Of one block's piece: classes for the planes kernel, elements for the slabs kernel.
  Index span;
  // The elements of a piece that shared memory composes at once, or 0 to write zeros and then the few hits.
  Index stage;
};

template <class T>
struct NllPosition {
  using C = Compute<T>;
  int label;
  C weight;

  DEVICE NllPosition(const NllLoss<T>& p, int givenLabel)
      : label(givenLabel), weight(givenLabel >= 0 ? p.labels.template weight<C>(givenLabel) : C(0)) {}

  // The piece that holds this class adds the position's loss, so it has read the input before writing over
  // it.
  DEVICE int ownerClass() const { return greatest(label, 0); }

  DEVICE C loss(T picked) const {
    return label == kFaulty ? notANumber<C>() : weight == 0 ? C(0) : -weight * widen(picked);
  }

  DEVICE C gradient(const GradientScale<C>& scale, C ownScale) const {
    return weight == 0 || scale.isVoid ? C(0) : -weight * ownScale;
  }
};

// The loss alone: one gathered element a position, eight in flight a thread.
template <class T>
DEVICE void nllLossGather(const NllLoss<T>& p) {
  using C = Compute<T>;
  constexpr int kInFlight = 8;
  ClassLossTotals<C> totals;
  const Index step = gridThreads(), count = p.labels.count;
  for (Index first = gridThread(); first < count; first += kInFlight * step) {
    const auto values = p.labels.template batch<kInFlight>(first, step, count);
    T picked[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; i++) {
      const Index position = first + i * step, slab = p.inner == 1 ? position : position / p.inner;
      const int label = p.labels.classify(values.at[i]);
      picked[i] =
          label >= 0 && p.input ? p.input[position + (slab * (p.labels.classes - 1) + label) * p.inner] : T{};
    }
#pragma unroll
    for (int i = 0; i < kInFlight; i++) {
      const Index position = first + i * step;
      const NllPosition<T> at(p, p.labels.check(position, values.at[i], p.reduction.fault));
      if (position < count) totals.add(p.reduction, position, at.loss(picked[i]), at.weight);
    }
  }
  totals.store(p.reduction, p.totalWeight);
}

// A flat piece of the gradient, which touches at most kHits positions a thread.
template <class T>
struct NllPiece {
  static constexpr int P = kPack<T>, kHits = 4, kThreads = 256;
  const NllLoss<T>& p;
  T* out;
  // `lead` is how far into its first slab it starts.
  Index firstPosition, lead;
  int length, positions;
  // The thread's nonzero elements. A place of -1 is none.
  int places[kHits];
  T hits[kHits];

  DEVICE NllPiece(const NllLoss<T>& parameters, Index start, Index size)
      : p(parameters), out(p.grad + start) {
    const Index slabSize = p.labels.classes * p.inner, firstSlab = start / slabSize;
    firstPosition = firstSlab * p.inner;
    lead = start - firstSlab * slabSize;
    length = clampCount(size - start, p.span);
    positions = (int((lead + length - 1) / slabSize) + 1) * int(p.inner);
  }

  DEVICE static int indexOf(int k) { return threadIdx.x + k * kThreads; }
  DEVICE Index positionOf(int k) const { return firstPosition + least(indexOf(k), positions - 1); }

  // The place of that position's class c, which may be outside the piece.
  DEVICE Index placeOf(int index, int c) const {
    const int inner = p.inner, slab = inner == 1 ? index : index / inner;
    return (Index(slab) * int(p.labels.classes - 1) + c) * inner + index - lead;
  }

  // Whether the first position, with this label, leaves the piece all zeros.
  DEVICE bool misses(int label) const {
    return label != kFaulty && (placeOf(0, label) < 0 || placeOf(0, label) >= length);
  }

  DEVICE void storeZeros() const {
    const int packed = isAligned(out) ? length & -P : 0;
#pragma unroll 4
    for (int i = threadIdx.x * P; i < packed; i += kThreads * P) storeStreaming(out + i, {});
#pragma unroll 1
    for (int i = packed + threadIdx.x; i < length; i += kThreads) out[i] = T{};
  }

  // The zeros are still in L2.
  DEVICE void storeHits() const {
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kHits; k++) {
      if (places[k] >= 0) out[places[k]] = hits[k];
    }
  }

  // Two stages of shared memory take turns, and each is all zeros between its turns.
  DEVICE void storeComposed() const {
    const int stage = p.stage;
    __syncthreads();
#pragma unroll 1
    for (int first = 0, turn = 0; first < length; first += stage, turn ^= stage) {
      T* const composed = dynamicShared<T>() + turn;
#pragma unroll
      for (int k = 0; k < kHits; k++) {
        if (unsigned(places[k] - first) < unsigned(stage)) composed[places[k] - first] = hits[k];
      }
      __syncthreads();
      const int end = least(length - first, stage), packed = isAligned(out) ? end & -P : 0;
#pragma unroll 2
      for (int i = threadIdx.x * P; i < packed; i += kThreads * P) {
        uint4& bits = *reinterpret_cast<uint4*>(composed + i);
        storeStreaming(out + first + i, bits);
        bits = {};
      }
#pragma unroll 1
      for (int i = packed + threadIdx.x; i < end; i += kThreads) {
        out[first + i] = composed[i];
        composed[i] = T{};
      }
    }
  }

  DEVICE void storeFaults() const {
    const int inner = p.inner;
#pragma unroll 1
    for (int index = threadIdx.x; index < positions; index += kThreads) {
      if (p.labels.read(firstPosition + index, p.reduction.fault) != kFaulty) continue;
      const Index origin = placeOf(index, 0), end = least<Index>(length, origin + p.labels.classes * inner);
#pragma unroll 1
      for (Index i = origin < 0 ? (origin % inner + inner) % inner : origin; i < end; i += inner)
        out[i] = narrow<T>(notANumber<Compute<T>>());
    }
  }
};

// For a short inner axis. A load waits behind the stores before it, so a piece starts with all of its loads.
template <bool WithLoss, class T>
DEVICE void nllLossSlabs(const NllLoss<T>& p) {
  using C = Compute<T>;
  constexpr int kHits = NllPiece<T>::kHits;
  const Index size = p.labels.count * p.labels.classes;
  ClassLossTotals<C> totals;
  for (int i = threadIdx.x; i < 2 * int(p.stage) / kPack<T>; i += blockDim.x) dynamicShared<uint4>()[i] = {};

  Index start = Index(blockIdx.x) * p.span;
  do {
    NllPiece<T> piece(p, start, size);
    const bool scaleVaries = GradientScale<C>::varies(p.reduction);
    C scales[kHits];
#pragma unroll
    for (int k = 0; k < kHits; k++)
      scales[k] = scaleVaries ? loadAs<C>(p.reduction.gradOutput, piece.positionOf(k)) : C(0);
    const auto values = p.labels.values.template integers<kHits>([&](int k) { return piece.positionOf(k); });
    if (!p.stage) {
      piece.storeZeros();
      // Most pieces of a very long row hold nothing else, and need no divisor.
      if (!WithLoss && piece.positions == 1 && piece.misses(p.labels.classify(values.at[0]))) return;
    }
    const auto scale = p.labels.template gradientScale<C>(p.reduction, true);
    bool hasFaulty = false;
#pragma unroll
    for (int k = 0; k < kHits; k++) {
      piece.places[k] = -1;
      if (piece.indexOf(k) >= piece.positions) continue;
      const NllPosition<T> at(p, p.labels.classify(values.at[k]));
      hasFaulty |= at.label == kFaulty;
      const Index place = piece.placeOf(piece.indexOf(k), at.ownerClass());
      if (place < 0 || place >= piece.length) continue;
      piece.places[k] = place;
      piece.hits[k] = narrow<T>(at.gradient(scale, scaleVaries ? scales[k] : scale.shared));
      if (WithLoss) totals.add(p.reduction, piece.positionOf(k), at.loss(p.input[start + place]), at.weight);
    }
    if (p.stage)
      piece.storeComposed();
    else
      piece.storeHits();
    if (__syncthreads_or(hasFaulty)) piece.storeFaults();
  } while (WithLoss && (start += Index(gridDim.x) * p.span) < size);
  if (WithLoss) totals.store(p.reduction, p.totalWeight);
}

// For a long inner axis, as in NCHW: a thread takes V neighbouring positions and walks down the classes.
template <int V, class T>
DEVICE void nllLossPlanes(const NllLoss<T>& p) {
  using C = Compute<T>;
  const auto scale = p.labels.template gradientScale<C>(p.reduction, true);
  const Index classes = p.labels.classes, runs = p.labels.count / V;
  ClassLossTotals<C> totals;
  for (Index task = gridThread(), tasks = runs * divideUp(classes, p.span); task < tasks;
       task += gridThreads()) {
    const Index part = task / runs, position = (task - part * runs) * V;
    const Index origin = position + position / p.inner * (classes - 1) * p.inner;
    const int first = part * p.span, end = least(classes, first + p.span);
    const auto values = p.labels.values.template integers<V>([&](int i) { return position + i; });
    int labels[V];
    Values<T> hits, misses;
#pragma unroll
    for (int i = 0; i < V; i++) {
      const NllPosition<T> at(p, labels[i] = p.labels.check(position + i, values.at[i], p.reduction.fault));
      const int owner = at.ownerClass();
      if (p.input && owner >= first && owner < end) {
        totals.add(p.reduction, position + i, at.loss(p.input[origin + i + owner * p.inner]), at.weight);
      }
      hits.at[i] = at.gradient(scale, scale.at(p.reduction, position + i));
      misses.at[i] = at.label == kFaulty ? notANumber<C>() : C(0);
    }
    T* to = p.grad + origin + first * p.inner;
    for (int c = first; c < end; c++, to += p.inner) {
      Values<T> run;
#pragma unroll
      for (int i = 0; i < V; i++) run.at[i] = c == labels[i] ? hits.at[i] : misses.at[i];
      if constexpr (V == 1)
        *to = narrow<T>(run.at[0]);
      else
        storePack(to, pack<T>(run));
    }
  }
  totals.store(p.reduction, p.totalWeight);
}

#define NLL_LOSS(dtype, T)                                                                           \
  KERNEL(nllLossGather_##dtype, 256, 4, NllLoss<T>, nllLossGather)                                   \
  KERNEL(nllLossSlabs_##dtype, 256, 4, NllLoss<T>, nllLossSlabs<true>)                               \
  KERNEL(nllLossBackwardSlabs_##dtype, 256, sizeof(T) == 8 ? 4 : 5, NllLoss<T>, nllLossSlabs<false>) \
  KERNEL(nllLossPlanes_##dtype, 256, 4, NllLoss<T>, nllLossPlanes<1>)                                \
  KERNEL(nllLossPackedPlanes_##dtype, 256, 3, NllLoss<T>, nllLossPlanes<kPack<T>>)
FOR_REAL_DTYPES(NLL_LOSS)
