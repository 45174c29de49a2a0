// Matrices whose sizes are constants. An element is a number, or a vector with one series to a lane.
#pragma once

#include "../common/math.h"

namespace loglik::LOGLIK_ISA {

// What an axis of a state-space model's matrix counts.
enum Extent { kOne, kStates, kWidth };

constexpr int size_along(Extent axis, int states, int width) {
  return axis == kOne ? 1 : axis == kStates ? states : width;
}

// Hands out the memory of matrices that do not hold their own.
struct Arena {
  int extents[3];
  uintptr_t next;
};

// In place of a matrix that a product is added to.
struct Zero {};

template <class N, int kRows, int kColumns>
struct Small {
  static constexpr int rows = kRows, columns = kColumns, stride = kColumns;
  N data[kRows * kColumns];

  explicit Small(Arena&) : data{} {}
  LOGLIK_INLINE N& operator()(int i, int j) { return data[i * kColumns + j]; }
  LOGLIK_INLINE N operator()(int i, int j) const { return data[i * kColumns + j]; }
};

template <class N, int kM, int kP>
struct SmallAlgebra {
  using Number = N;
  template <Extent kRows, Extent kColumns>
  using Matrix = Small<N, size_along(kRows, kM, kP), size_along(kColumns, kM, kP)>;

  template <class Out, class Cell>
  static LOGLIK_INLINE void set(Out& out, Cell cell) {
    unrolled<Out::rows * Out::columns>(
        [&](auto i) LOGLIK_LAMBDA { out.data[i] = cell(i / Out::columns, i % Out::columns); });
  }

  template <int kSign, int kDepth, class Out, class Base, class Left, class Right>
  static LOGLIK_INLINE void sum_terms(Out& out, const Base& base, Left left, Right right) {
    set(out, [&](int i, int j) LOGLIK_LAMBDA {
      N sum;
      if constexpr (kSame<Base, Zero>)
        sum = left(i, 0) * right(0, j);
      else
        sum = base(i, j);
      unrolled<kDepth>([&](auto k) LOGLIK_LAMBDA {
        if (k > 0 || !kSame<Base, Zero>)
          sum = multiply_add(kSign > 0 ? left(i, k) : -left(i, k), right(k, j), sum);
      });
      return sum;
    });
  }

  // out = base ± a · b, then with aᵀ, then with bᵀ. `out` may be `base`.
  template <int kSign = 1, class Out, class Base, class A, class B>
  static LOGLIK_INLINE void product(Out& out, const Base& base, const A& a, const B& b) {
    sum_terms<kSign, A::columns>(out, base, a, b);
  }
  template <int kSign = 1, class Out, class Base, class A, class B>
  static LOGLIK_INLINE void outer(Out& out, const Base& base, const A& a, const B& b) {
    sum_terms<kSign, A::rows>(out, base, [&](int i, int k) LOGLIK_LAMBDA { return a(k, i); }, b);
  }
  template <class Out, class A, class B>
  static LOGLIK_INLINE void dots(Out& out, const A& a, const B& b) {
    sum_terms<1, A::columns>(out, Zero{}, a, [&](int k, int j) LOGLIK_LAMBDA { return b(j, k); });
  }

  // Row i of `out` is change(i, that of a, that of b), a part at a time.
  template <class M, class Change>
  static LOGLIK_INLINE void by_rows(M& out, const M& a, const M& b, Change change) {
    set(out, [&](int i, int j) LOGLIK_LAMBDA { return change(i, a(i, j), b(i, j)); });
  }

  template <class M>
  static LOGLIK_INLINE void transpose(M& x) {
    const M before = x;
    set(x, [&](int i, int j) LOGLIK_LAMBDA { return before(j, i); });
  }

  template <class M>
  static LOGLIK_INLINE void symmetrize(M& x) {
    const M before = x;
    set(x, [&](int i, int j) LOGLIK_LAMBDA {
      return i == j ? before(i, i) : (before(max(i, j), min(i, j)) + before(min(i, j), max(i, j))) * 0.5;
    });
  }

  // Multiplies by a transition, or by its transpose.
  struct Transition {
    Matrix<kStates, kStates> matrix;

    explicit Transition(Arena& arena) : matrix(arena) {}
    void index() {}
    template <bool kTransposed, class M, class Base>
    LOGLIK_INLINE void apply(M& out, const Base& base, const M& x) const {
      kTransposed ? outer(out, base, matrix, x) : product(out, base, matrix, x);
    }
  };

 private:
  static LOGLIK_INLINE N multiply_add(N a, N b, N c) {
    if constexpr (!kSame<N, double>)
      return fma(a, b, c);
    else
      return kHasFma ? __builtin_fma(a, b, c) : a * b + c;
  }
};

}  // namespace loglik::LOGLIK_ISA
