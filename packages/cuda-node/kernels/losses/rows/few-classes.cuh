// Very few classes, where a tile's barriers would cost more than its data. A thread holds a
// position in registers.
#pragma once

#include "row-op.cuh"

constexpr int kMaxFewClasses = 8;

template <class Visit>
DEVICE void forFewClasses(int classes, Visit visit) {
#pragma unroll
  for (int c = 0; c < kMaxFewClasses; c++) {
    if (c >= classes) break;
    visit(c);
  }
}

// Results go to `to` and on, at the distance of the classes.
template <class Op>
DEVICE void finishPosition(Op& op, Index position, Index origin, int classes, Index inner,
                           typename Op::Value* to) {
  using T = typename Op::Value;
  using C = Compute<T>;
  using Sums = typename Op::Sums;
  typename Op::Input inputs[kMaxFewClasses];
  typename Op::Extra extras[kMaxFewClasses];
  Index at = origin;
  forFewClasses(classes, [&](int c) {
    inputs[c] = op.input()[at];
    extras[c] = op.loadExtra(at);
    at += inner;
  });
  auto row = op.begin(position);
  // From L1: a search of the registers would move them to local memory.
  const C picked = row.picked >= 0 ? widen(op.input()[origin + row.picked * inner]) : C(0);
  const auto summand = [&](int c) {
    return Op::kMasksPicked && c == row.picked ? -C(INFINITY) : widen(inputs[c]);
  };
  Sums sums = Sums::empty();
  if (Sums::kShifted)
    forFewClasses(classes, [&](int c) { sums.max = fmax(sums.max, op.logit(widen(inputs[c]))); });
  forFewClasses(classes, [&](int c) { op.add(sums, summand(c), widen(extras[c]), c); });
  op.finish(row, sums, picked, position, true);
  if (!op.out()) return;
  forFewClasses(classes, [&](int c) {
    *to = narrow<T>(op.amend(row, op.emit(row, widen(inputs[c]), widen(extras[c]), c), c));
    to += inner;
  });
}

// A warp's results pass through shared memory, so that it stores whole sectors.
template <class Op>
DEVICE void fewInRows(Op& op, int classes, Index count) {
  const int lane = laneIndex(), first = computedOnce(warpIndex() * 32 * classes);
  auto* const results = dynamicShared<typename Op::Value>() + first;
  // A block's rows are together, so that the grid starts with the labels that countLabels has left in L2.
  const Index step = blockDim.x, originStep = computedOnce(step * classes);
  const Index share = divideUp<Index>(count, gridThreads()) * step, start = blockIdx.x * share;
  Index position = start + threadIdx.x, origin = position * classes;
  for (Index left = least(count, start + share) - position + lane; left > 0;
       left -= step, position += step, origin += originStep) {
    origin = computedOnce(origin);
    if (left >= step + 32) prefetchToL2(op.input() + origin + originStep), op.prefetch(position + step);
    const int rows = least<Index>(left, 32);
    if (lane < rows) finishPosition(op, position, origin, classes, 1, results + lane * classes);
    if (!op.out()) continue;
    __syncwarp();
    auto* const to = computedOnce(op.out() + origin - lane * (classes - 1));
    forFewClasses(classes, [&](int c) {
      const auto result = results[32 * c + lane];
      if (32 * c < rows * classes - lane) to[32 * c] = result;
    });
    __syncwarp();
  }
}

template <class Op>
DEVICE void fewInPlanes(Op& op, int classes, Index count, Index inner) {
  const Index toNextSlab = (classes - 1) * inner, step = gridThreads();
  const Index originStep = step + step / inner * toNextSlab, columnStep = step % inner;
  Index position = gridThread(), origin = position + position / inner * toNextSlab, column = position % inner;
  for (; position < count; position += step) {
    finishPosition(op, position, origin, classes, inner, op.out() + origin);
    origin += originStep;
    if ((column += columnStep) >= inner) column -= inner, origin += toNextSlab;
  }
}

template <class Op>
DEVICE void fewClasses(const typename Op::Arguments& args) {
  Op op(args);
  const RowLayout& layout = args.layout;
  if (layout.inner == 1)
    fewInRows(op, layout.classes, layout.outer);
  else
    fewInPlanes(op, layout.classes, layout.outer * layout.inner, layout.inner);
  op.end();
}
