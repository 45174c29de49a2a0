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

  DEVICE C loss(const NllLoss<T>& p, Index element) const {
    if (label == kFaulty) return notANumber<C>();
    return weight == 0 || !p.input ? C(0) : -weight * widen(p.input[element]);
  }

  DEVICE T gradient(const NllLoss<T>& p, const GradientScale<C>& scale, Index position) const {
    return narrow<T>(weight == 0 || scale.isVoid ? C(0) : -weight * scale.at(p.reduction, position));
  }
};

// The loss alone: one gathered element a position, four in flight a thread.
template <class T>
DEVICE void nllLossGather(const NllLoss<T>& p) {
  using C = Compute<T>;
  ClassLossTotals<C> totals;
  const Index step = gridThreads(), count = p.labels.count;
  for (Index first = gridThread(); first < count; first += 4 * step) {
    Index values[4];
    C terms[4], weights[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      values[i] = first + i * step < count ? p.labels.values.integer(first + i * step) : p.labels.ignoreIndex;
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const Index position = first + i * step, slab = p.inner == 1 ? position : position / p.inner;
      const NllPosition<T> at(p, p.labels.classify(values[i]));
      weights[i] = at.weight;
      terms[i] = at.loss(p, position + (slab * (p.labels.classes - 1) + at.label) * p.inner);
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const Index position = first + i * step;
      if (p.labels.classify(values[i]) == kFaulty) recordFault(p.reduction.fault, position, values[i]);
      if (position < count) totals.add(p.reduction, position, terms[i], weights[i]);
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
        if (p.input) totals.add(p.reduction, position, at.loss(p, start + owned), at.weight);
        piece[owned] = at.gradient(p, scale, position);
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

// For a long inner axis, as in NCHW: a thread takes a position and walks down the classes.
template <class T>
DEVICE void nllLossPlanes(const NllLoss<T>& p) {
  using C = Compute<T>;
  const auto scale = p.labels.template gradientScale<C>(p.reduction, true);
  const Index classes = p.labels.classes, count = p.labels.count;
  ClassLossTotals<C> totals;
  for (Index task = gridThread(), tasks = count * divideUp(classes, p.span); task < tasks;
       task += gridThreads()) {
    const Index part = task / count, position = task - part * count;
    const Index origin = position + position / p.inner * (classes - 1) * p.inner;
    const int first = part * p.span, end = least(classes, first + p.span);
    const NllPosition<T> at(p, p.labels.read(position, p.reduction.fault));
    const int owner = at.ownerClass();
    if (p.input && owner >= first && owner < end) {
      totals.add(p.reduction, position, at.loss(p, origin + owner * p.inner), at.weight);
    }
    const T hit = at.gradient(p, scale, position),
            miss = narrow<T>(at.label == kFaulty ? notANumber<C>() : C(0));
    T* to = p.grad + origin + first * p.inner;
    for (int c = first; c < end; c++, to += p.inner) *to = c == at.label ? hit : miss;
  }
  totals.store(p.reduction, p.totalWeight);
}

#define NLL_LOSS(dtype, T)                                         \
  KERNEL(nllLossGather_##dtype, 256, 4, NllLoss<T>, nllLossGather) \
  KERNEL(nllLossSlabs_##dtype, 256, 4, NllLoss<T>, nllLossSlabs)   \
  KERNEL(nllLossPlanes_##dtype, 256, 4, NllLoss<T>, nllLossPlanes)
FOR_REAL_DTYPES(NLL_LOSS)
