// The operations of small-matrices.h at any size, with a vector along each row. Rows are padded with zeros
// to whole vectors, and a square matrix to as many rows.
#pragma once

#include "small-matrices.h"
#include "sparse-rows.h"

namespace loglik::LOGLIK_ISA {

struct Wide {
  int rows, columns, stride;
  double* data;

  LOGLIK_INLINE double& operator()(int i, int j) const { return data[i * stride + j]; }
};

// Element (i, k) is at data[i · down + k · across].
struct Coefficients {
  const double* data;
  int down, across, depth;
  const SparseRows* sparse;
};

void add_rows(const Wide& out, const double* base, double sign, const Coefficients& a, const Wide& b);

struct WideAlgebra {
  using Number = double;

  template <Extent kRows, Extent kColumns>
  struct Matrix : Wide {
    explicit Matrix(Arena& arena)
        : Wide{arena.extents[kRows], arena.extents[kColumns],
               int(round_up(arena.extents[kColumns], kLanes<double>)),
               reinterpret_cast<double*>(arena.next)} {
      arena.next += sizeof(double) * stride * (kRows == kColumns ? stride : rows);
    }
  };

  template <int kSign = 1, class Base>
  static LOGLIK_INLINE void product(const Wide& out, const Base& base, const Wide& a, const Wide& b) {
    add_rows(out, data_of(base), kSign, {a.data, a.stride, 1, a.columns, nullptr}, b);
  }
  template <int kSign = 1, class Base>
  static LOGLIK_INLINE void outer(const Wide& out, const Base& base, const Wide& a, const Wide& b) {
    add_rows(out, data_of(base), kSign, {a.data, 1, a.stride, a.rows, nullptr}, b);
  }
  static void dots(const Wide& out, const Wide& a, const Wide& b);

  template <class Cell>
  static LOGLIK_INLINE void set(const Wide out, Cell cell) {
    for (int i = 0; i < out.rows; i++) {
      for (int j = 0; j < out.columns; j++) out(i, j) = cell(i, j);
    }
  }

  template <class Change>
  static LOGLIK_INLINE void by_rows(const Wide out, const Wide a, const Wide b, Change change) {
    for (int i = 0; i < out.rows; i++) {
      for (int j = 0; j < out.stride; j += kLanes<double>)
        store(&out(i, j), change(i, load(&a(i, j)), load(&b(i, j))));
    }
  }

  static void transpose(const Wide& x);
  static void symmetrize(const Wide& x);

  struct Transition {
    Matrix<kStates, kStates> matrix;
    SparsePattern pattern;

    explicit Transition(Arena& arena) : matrix(arena) {}
    // Follows a change of the matrix.
    void index() {
      pattern.find(matrix.rows, [&](int i, int k) { return matrix(i, k) != 0; });
    }
    template <bool kTransposed, class Base>
    LOGLIK_INLINE void apply(const Wide& out, const Base& base, const Wide& x) const {
      const int down = kTransposed ? 1 : matrix.stride, across = kTransposed ? matrix.stride : 1;
      add_rows(out, data_of(base), 1, {matrix.data, down, across, matrix.rows, pattern.rows(kTransposed)}, x);
    }
  };

 private:
  static const double* data_of(const Wide& base) { return base.data; }
  static const double* data_of(Zero) { return nullptr; }
};

}  // namespace loglik::LOGLIK_ISA
