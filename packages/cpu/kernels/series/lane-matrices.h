// The operations of small-matrices.h at any size, with one series to a lane.
#pragma once

#include "small-matrices.h"
#include "sparse-rows.h"

namespace loglik::LOGLIK_ISA {

struct Laned {
  int rows, columns, stride;
  Vec<double>* data;

  LOGLIK_INLINE Vec<double>& operator()(int i, int j) const { return data[i * stride + j]; }
};

// Element (i, j) is at data[i · down + j · across].
struct LaneFactor {
  const Vec<double>* data;
  int down, across;
};

// out = base + sign · a · b, over `depth` terms or those that `sparse` lists.
void add_lane_product(const Laned& out, const Vec<double>* base, double sign, LaneFactor a, LaneFactor b,
                      int depth, const SparseRows* sparse = nullptr);

struct LaneAlgebra {
  using Number = Vec<double>;

  template <Extent kRows, Extent kColumns>
  struct Matrix : Laned {
    explicit Matrix(Arena& arena)
        : Laned{arena.extents[kRows], arena.extents[kColumns], arena.extents[kColumns],
                reinterpret_cast<Number*>(arena.next)} {
      arena.next += sizeof(Number) * rows * columns;
    }
  };

  template <int kSign = 1, class Base>
  static LOGLIK_INLINE void product(const Laned& out, const Base& base, const Laned& a, const Laned& b) {
    add_lane_product(out, data_of(base), kSign, as_factor(a), as_factor(b), a.columns);
  }
  template <int kSign = 1, class Base>
  static LOGLIK_INLINE void outer(const Laned& out, const Base& base, const Laned& a, const Laned& b) {
    add_lane_product(out, data_of(base), kSign, as_factor(a, true), as_factor(b), a.rows);
  }
  static LOGLIK_INLINE void dots(const Laned& out, const Laned& a, const Laned& b) {
    add_lane_product(out, nullptr, 1, as_factor(a), as_factor(b, true), a.columns);
  }

  template <class Cell>
  static LOGLIK_INLINE void set(const Laned out, Cell cell) {
    for (int i = 0; i < out.rows; i++) {
      for (int j = 0; j < out.columns; j++) out(i, j) = cell(i, j);
    }
  }

  template <class Change>
  static LOGLIK_INLINE void by_rows(const Laned out, const Laned a, const Laned b, Change change) {
    set(out, [&](int i, int j) LOGLIK_LAMBDA { return change(i, a(i, j), b(i, j)); });
  }

  static void transpose(Laned x);
  static void symmetrize(Laned x);

  struct Transition {
    Matrix<kStates, kStates> matrix;
    SparsePattern pattern;

    explicit Transition(Arena& arena) : matrix(arena) {}
    void index() {
      pattern.find(matrix.rows, [&](int i, int k) { return any(matrix(i, k) != 0); });
    }
    template <bool kTransposed, class Base>
    LOGLIK_INLINE void apply(const Laned& out, const Base& base, const Laned& x) const {
      add_lane_product(out, data_of(base), 1, as_factor(matrix, kTransposed), as_factor(x), matrix.rows,
                       pattern.rows(kTransposed));
    }
  };

 private:
  static LaneFactor as_factor(const Laned& x, bool is_transposed = false) {
    return {x.data, is_transposed ? 1 : x.stride, is_transposed ? x.stride : 1};
  }
  static const Number* data_of(const Laned& base) { return base.data; }
  static const Number* data_of(Zero) { return nullptr; }
};

}  // namespace loglik::LOGLIK_ISA
