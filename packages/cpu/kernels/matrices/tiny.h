// Real matrices, one in each lane, so small that loops would cost several times their arithmetic. Each order
// gets straight code.
#pragma once

#include "../common/loop.h"
#include "matrix.h"

namespace loglik::LOGLIK_ISA {

constexpr int kTinyOrder = 8;

// Calls body(row, column) for the cells of a lower triangle, row by row.
template <int kOrder, class Body>
LOGLIK_INLINE void for_triangle(Body body) {
  LOGLIK_UNROLL
  for (int row = 0; row < kOrder; row++) {
    LOGLIK_UNROLL
    for (int column = 0; column < kOrder; column++) {
      if (column <= row) body(row, column);
    }
  }
}

// Calls body(k) for each k from `begin` up to `end`. Fixed bounds let the loop unroll before its caller does.
template <int kOrder, class Body>
LOGLIK_INLINE void for_range(int begin, int end, Body body) {
  LOGLIK_UNROLL
  for (int k = 0; k < kOrder; k++) {
    if (k >= begin && k < end) body(k);
  }
}

// Moves a vector's worth of matrices of `kSize` elements between memory and lanes.
template <int kSize, bool kIsLoading, class T>
LOGLIK_INLINE void move_tiny(Vec<T>* cells, T* memory) {
  if constexpr (kSize < kLanes<T>) {
    Vec<T> vectors[kSize];
    unrolled<kSize>([&](auto i)
                        LOGLIK_LAMBDA { vectors[i] = kIsLoading ? load(memory + i * kLanes<T>) : cells[i]; });
    transpose_narrow<kIsLoading>(vectors);
    unrolled<kSize>([&](auto i) LOGLIK_LAMBDA {
      kIsLoading ? void(cells[i] = vectors[i]) : store(memory + i * kLanes<T>, vectors[i]);
    });
  } else {
    for (int next = 0; next < kSize; next += kLanes<T>) {
      const int first = min(next, kSize - kLanes<T>);
      // A share at each step, since a burst of prefetches would stall.
      Vectors<T, kLanes<T>>{next * kLanes<T>}.prefetch(memory,
                                                       max<Index>(2048 / sizeof(T), kSize * kLanes<T>));
      Vec<T> square[kLanes<T>];
      unrolled<kLanes<T>>([&](auto i) LOGLIK_LAMBDA {
        square[i] = kIsLoading ? load(memory + i * kSize + first) : cells[first + i];
      });
      transpose(square);
      unrolled<kLanes<T>>([&](auto i) LOGLIK_LAMBDA {
        kIsLoading ? void(cells[first + i] = square[i]) : store(memory + i * kSize + first, square[i]);
      });
    }
  }
}

template <class V>
LOGLIK_NOINLINE void swap_triangles(V* cells, int order) {
  for (int i = 1; i < order; i++) {
    for (int j = 0; j < i; j++) {
      const V lower = cells[i * order + j];
      cells[i * order + j] = cells[j * order + i], cells[j * order + i] = lower;
    }
  }
}

// `method.apply(l)` replaces matrices, of which it reads the lower triangles, and gives the places of
// failure.
template <class F, int kOrder, class Method>
void run_tiny_order(Context& context, const MatrixBatch& plan, const Method method) {
  using T = typename F::Real;
  constexpr Index kSize = kOrder * kOrder;
  plan.for_lanes<F>(context, 0, 0, [&](Index first, Index count, auto*) LOGLIK_LAMBDA {
    T* from = static_cast<T*>(plan.input) + first * kSize;
    T* to = static_cast<T*>(plan.out) + first * kSize;
    T padded[F::kWidth * kSize];
    const bool is_whole = count == F::kWidth;
    if (!is_whole) {
      __builtin_memset(padded, 0, sizeof(padded));
      __builtin_memcpy(padded, from, count * kSize * sizeof(T));
    }
    Vec<T> l[kOrder][kOrder];
    Vec<T>* const cells = reinterpret_cast<Vec<T>*>(l);
    move_tiny<kSize, true>(cells, is_whole ? from : padded);
    if (kOrder > 1 && plan.is_upper) swap_triangles(cells, kOrder);
    const Vec<T> places = method.apply(l);
    if (kOrder > 1 && plan.is_upper && !Method::kIsSymmetric) swap_triangles(cells, kOrder);
    move_tiny<kSize, false>(cells, is_whole ? to : padded);
    if (!is_whole) __builtin_memcpy(to, padded, count * kSize * sizeof(T));
    return places;
  });
}

// Returns false, having done nothing, if the matrices are not tiny.
template <class F, int kOrder = kTinyOrder, class Method>
bool run_tiny(Context& context, const MatrixBatch& plan, Method method) {
  if constexpr (F::kIsComplex || kOrder == 0) {
    return false;
  } else {
    if (plan.n != kOrder) return run_tiny<F, kOrder - 1>(context, plan, method);
    return run_tiny_order<F, kOrder>(context, plan, method), true;
  }
}

}  // namespace loglik::LOGLIK_ISA
