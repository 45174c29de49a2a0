// The one elementwise loss: a single pass that weighs, checks, sums and stores. An op has:
//   Arguments                   whose `common` is an ElementwiseLoss
//   isOutOfRange(target)        false for NaN
//   Op(args, at)                for the pack from element `at` on, so that it can load weights of its own
//   term(x, target, i)          the Term of that pack's element i
#pragma once

#include "../common/pack.cuh"
#include "loss.cuh"

// A number, or a tensor that broadcasts: element i takes its element ⌊i / repeat⌋ mod length.
// @arguments
struct Weight {
  // Null for a number.
  Typed values;
  Index length, repeat;
  double number;
};

// @arguments
template <class T>
struct ElementwiseLoss {
  Reduction reduction;
  Index size;
  const T* input;
  Typed target;
  Weight weight;
  T* grad;
};

template <class C>
struct Term {
  C loss, slope;
};

template <class C, int N>
__device__ __noinline__ Run<C, N> loadBroadcast(Typed values, Index length, Index repeat, Index at) {
  const Index run = repeat == 1 ? at : at / repeat;
  Index index = run < length ? run : run % length, left = repeat - (at - run * repeat);
  if (repeat == 1 && index % N == 0 && index + N <= length) return loadRunAs<C, N>(values, index, N);
  return values.visit([&](auto* data) {
    Run<C, N> found;
#pragma unroll
    for (int i = 0; i < N; i++) {
      found.at[i] = C(widen(data[index]));
      if (--left > 0) continue;
      left = repeat;
      if (++index == length) index = 0;
    }
    return found;
  });
}

template <class T>
DEVICE Values<T> loadWeights(const Weight& weight, Index at) {
  if (weight.values.memory)
    return loadBroadcast<Compute<T>, kPack<T>>(weight.values, weight.length, weight.repeat, at);
  Values<T> same;
#pragma unroll
  for (int i = 0; i < kPack<T>; i++) same.at[i] = weight.number;
  return same;
}

template <class Op, class T>
struct ElementwisePass {
  using C = Compute<T>;
  static constexpr int P = kPack<T>;
  const typename Op::Arguments& args;
  const ElementwiseLoss<T>& common;
  const GradientScale<C> scale;

  // Stores a pack's results, and gives the sum of its losses. A `Plain` pack is whole and aligned, and has
  // one weight, which is not 0, and one gradient scale.
  template <bool Plain>
  DEVICE C finishPack(Index at, int count, uint4 inputBits, const Values<T>& targets) const {
    const Reduction& reduction = common.reduction;
    const Op op(args, at);
    const bool scaleVaries = !Plain && scale.varies(reduction);
    const Values<T> x = unpack<T>(inputBits),
                    weights = Plain ? Values<T>{} : loadWeights<T>(common.weight, at);
    const Values<T> scales = scaleVaries ? loadRunAs<C, P>(reduction.gradOutput, at, count) : Values<T>{};
    Values<T> losses, gradients;
    C sum = 0;
    bool hasBadTarget = false;
#pragma unroll
    for (int i = 0; i < P; i++) {
      const C weight = Plain ? C(common.weight.number) : weights.at[i];
      const bool isSkipped = !Plain && (weight == 0 || i >= count);
      const Term<C> term = op.term(x.at[i], targets.at[i], i);
      const C factor = weight * (scaleVaries ? scales.at[i] : scale.shared);
      losses.at[i] = isSkipped ? C(0) : fma(weight, term.loss, C(0));
      gradients.at[i] = isSkipped || (!Plain && scale.isVoid) ? C(0) : factor * term.slope;
      sum += losses.at[i];
      hasBadTarget |= Op::isOutOfRange(targets.at[i]);
    }
    if (hasBadTarget) {
#pragma unroll
      for (int i = 0; i < P; i++) {
        if (!Op::isOutOfRange(targets.at[i]) || (!Plain && weights.at[i] == 0)) continue;
        recordFault(reduction.fault, at + i, double(targets.at[i]));
        sum = losses.at[i] = gradients.at[i] = notANumber<C>();
      }
    }
    if (C* to = reduction.unreducedLoss<C>()) storeValues(to + at, losses, count);
    if (Plain && common.grad) storeGlobal(common.grad + at, pack<T>(gradients));
    if (!Plain && common.grad) storePack(common.grad + at, pack<T>(gradients), count);
    return sum;
  }
};

// A block's tile is kInFlight packs a thread. src/ops/elementwise-loss.ts counts them too.
template <class Op, class T>
DEVICE void elementwiseLoss(const typename Op::Arguments& args) {
  using C = Compute<T>;
  constexpr int P = kPack<T>, kInFlight = 2, kStride = 256 * P, kTile = kInFlight * kStride;
  const ElementwiseLoss<T>& common = args.common;
  const Reduction& reduction = common.reduction;
  const ElementwisePass<Op, T> pass{args, common, GradientScale<C>(reduction)};
  const bool isPlain = isAligned(common.input) && isAligned(common.target.memory) && isAligned(common.grad) &&
                       !common.weight.values.memory && C(common.weight.number) != 0 && !pass.scale.isVoid &&
                       !pass.scale.varies(reduction);
  const GridSum gridSum(reduction.sums, reduction.wantsSum());
  Total<C> loss;
  for (Index start = Index(blockIdx.x) * kTile; start < common.size; start += Index(gridDim.x) * kTile) {
    const Index first = start + threadIdx.x * P;
    if (isPlain && start + kTile <= common.size) {
      uint4 inputs[kInFlight];
      Values<T> targets[kInFlight];
#pragma unroll
      for (int k = 0; k < kInFlight; k++)
        inputs[k] = *reinterpret_cast<const uint4*>(common.input + first + k * kStride);
      common.target.visit([&](auto* data) {
        Run<std::remove_pointer_t<decltype(data)>, P> stored[kInFlight];
#pragma unroll
        for (int k = 0; k < kInFlight; k++)
          stored[k] = *reinterpret_cast<decltype(+stored)>(data + first + k * kStride);
#pragma unroll
        for (int i = 0; i < kInFlight * P; i++) targets[i / P].at[i % P] = C(widen(stored[i / P].at[i % P]));
      });
#pragma unroll
      for (int k = 0; k < kInFlight; k++)
        loss.add(pass.template finishPack<true>(first + k * kStride, P, inputs[k], targets[k]));
      continue;
    }
#pragma unroll 1
    for (Index at = first; at < least(start + kTile, common.size); at += kStride) {
      const int count = clampCount(common.size - at, P);
      const uint4 inputs = loadPack(common.input + at, count);
      loss.add(pass.template finishPack<false>(at, count, inputs, loadRunAs<C, P>(common.target, at, count)));
    }
  }
  double sum = loss.value(), unused = 0;
  if (reduction.wantsSum() && gridSum.finish(reduction.sums, sum, unused)) reduction.storeSum<C>(sum, 0);
}

#define ELEMENTWISE_KERNEL(name, dtype, T, Op) \
  KERNEL(name##_##dtype, 256, sizeof(T) == 4 ? 4 : 3, Op<T>::Arguments, elementwiseLoss<Op<T>, T>)
