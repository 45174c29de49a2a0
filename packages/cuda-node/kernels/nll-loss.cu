// The gradient is almost all zeros. Both kernels write each element once, so nothing clears it first.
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

  DEVICE C gradient(const NllLoss<T>& p, const GradientScale<C>& scale, Index position) const {
    return weight == 0 || scale.isVoid ? C(0) : -weight * scale.at(p.reduction, position);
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

// For a short inner axis: a flat piece of the gradient is composed in shared memory, and leaves in whole
// packs.
template <class T>
DEVICE void nllLossSlabs(const NllLoss<T>& p) {
  using C = Compute<T>;
  constexpr int P = kPack<T>;
  const auto scale = p.labels.template gradientScale<C>(p.reduction, true);
  const int span = p.span, inner = p.inner;
  const Index slabSize = p.labels.classes * inner, size = p.outer * slabSize;
  T* piece = dynamicShared<T>();
  uint4* packs = dynamicShared<uint4>();
  ClassLossTotals<C> totals;
  for (int i = threadIdx.x; i < span / P; i += blockDim.x) packs[i] = {};

  for (Index start = Index(blockIdx.x) * span; start < size; start += Index(gridDim.x) * span) {
    const int length = clampCount(size - start, span);
    const Index firstSlab = start / slabSize;
    const int positions = int((start + length - 1) / slabSize - firstSlab + 1) * inner;
    __syncthreads();
    for (int i = threadIdx.x; i < positions; i += blockDim.x) {
      const int slab = inner == 1 ? i : i / inner;
      const Index position = firstSlab * inner + i;
      const Index origin = (firstSlab + slab) * slabSize + (i - slab * inner) - start;
      const NllPosition<T> at(p, p.labels.read(position, p.reduction.fault));
      const Index owned = origin + Index(at.ownerClass()) * inner;
      if (owned >= 0 && owned < length) {
        if (p.input) totals.add(p.reduction, position, at.loss(p.input[start + owned]), at.weight);
        piece[owned] = narrow<T>(at.gradient(p, scale, position));
      }
      if (at.label != kFaulty) continue;
      const Index end = least<Index>(length, origin + slabSize);
      for (Index j = origin < 0 ? (origin % inner + inner) % inner : origin; j < end; j += inner) {
        piece[j] = narrow<T>(notANumber<C>());
      }
    }
    __syncthreads();
    for (int i = threadIdx.x; i * P < length; i += blockDim.x) {
      storePack(p.grad + start + i * P, packs[i], least(length - i * P, P));
      packs[i] = {};
    }
  }
  totals.store(p.reduction, p.totalWeight);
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
      hits.at[i] = at.gradient(p, scale, position + i);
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

#define NLL_LOSS(dtype, T)                                            \
  KERNEL(nllLossGather_##dtype, 256, 4, NllLoss<T>, nllLossGather)    \
  KERNEL(nllLossSlabs_##dtype, 256, 4, NllLoss<T>, nllLossSlabs)      \
  KERNEL(nllLossPlanes_##dtype, 256, 4, NllLoss<T>, nllLossPlanes<1>) \
  KERNEL(nllLossPackedPlanes_##dtype, 256, 3, NllLoss<T>, nllLossPlanes<kPack<T>>)
FOR_REAL_DTYPES(NLL_LOSS)
