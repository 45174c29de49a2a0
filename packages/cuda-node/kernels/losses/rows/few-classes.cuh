// Planes of very few classes, where a tile's barriers would cost more than its data. A thread holds a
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

template <class Op>
DEVICE void fewClasses(const typename Op::Arguments& args) {
  using T = typename Op::Value;
  using C = Compute<T>;
  using Sums = typename Op::Sums;
  Op op(args);
  const int classes = args.layout.classes;
  const Index inner = args.layout.inner, count = args.layout.outer * inner;
  const Index toNextSlab = (classes - 1) * inner, step = gridThreads();
  const Index originStep = step + step / inner * toNextSlab, columnStep = step % inner;
  Index position = gridThread(), origin = position + position / inner * toNextSlab, column = position % inner;

  for (; position < count; position += step) {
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
    if (T* to = op.out()) {
      to += origin;
      forFewClasses(classes, [&](int c) {
        const C x = widen(inputs[c]);
        *to = narrow<T>(op.amend(row, op.emit(row, x, widen(extras[c]), c), c));
        to += inner;
      });
    }
    origin += originStep;
    if ((column += columnStep) >= inner) column -= inner, origin += toNextSlab;
  }
  op.end();
}
