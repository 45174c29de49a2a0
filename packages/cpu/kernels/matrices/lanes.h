// Small matrices, one in each lane: the scalar algorithm then runs on whole vectors, with no shuffle and no
// waste.
#pragma once

#include "../common/transpose.h"
#include "matrix.h"

namespace loglik::LOGLIK_ISA {

template <class F>
class LaneMatrix {
 public:
  using T = typename F::Real;
  using Pack = typename F::Pack;
  using Scalar = typename F::Scalar;

  // The packs that it needs.
  static Index size(Index rows, Index columns) { return rows * stride_for(columns) + F::kWidth; }

  LaneMatrix(Pack* data, Index rows, Index columns)
      : view{data, stride_for(columns)}, rows_(rows), columns_(columns) {}

  // Takes `count` matrices whose rows are contiguous. Outside the triangle it may hold anything.
  void load(const View<Scalar>& first, Index batch_stride, Index count, Triangle triangle) const {
    const T* from = reinterpret_cast<const T*>(first.data);
    const Index row_length = columns_ * F::kParts, row_step = first.row_stride * F::kParts;
    const Index step = batch_stride * F::kParts;
    const Index extent = (count - 1) * step + (rows_ - 1) * row_step + row_length;
    if (is_flat(first)) return rows_to_lanes(vectors(0, 0), 1, from, step, count, rows_ * row_length, extent);
    for (Index row = 0; row < rows_; row++) {
      const Index begin = triangle == Triangle::kUpper ? row : 0,
                  end = triangle == Triangle::kLower ? row + 1 : columns_;
      const Index offset = row * row_step + begin * F::kParts;
      rows_to_lanes(vectors(row, begin), 1, from + offset, step, count, (end - begin) * F::kParts,
                    extent - offset);
    }
  }

  void store(const View<Scalar>& first, Index batch_stride, Index count) const {
    T* to = reinterpret_cast<T*>(first.data);
    const Index row_length = columns_ * F::kParts, length = rows_ * row_length;
    const Index row_step = first.row_stride * F::kParts, step = batch_stride * F::kParts;
    // What lies between the rows of a strided view belongs to others.
    const Index spoilable = row_step == row_length && step == length ? count * length : 0;
    if (is_flat(first)) return lanes_to_rows(to, step, vectors(0, 0), 1, count, length, spoilable);
    for (Index row = 0; row < rows_; row++) {
      lanes_to_rows(to + row * row_step, step, vectors(row, 0), 1, count, row_length,
                    spoilable - (row + 1 < rows_ ? row : rows_) * row_length);
    }
  }

  // The same for a dense batch, from its matrix `first` on.
  void load(void* batch, Index first, Index count, Triangle triangle = Triangle::kFull) const {
    load(dense_view(batch, first), rows_ * columns_, count, triangle);
  }
  void store(void* batch, Index first, Index count) const {
    store(dense_view(batch, first), rows_ * columns_, count);
  }

  void conjugate() const {
    for (Index i = 0; F::kIsComplex && i < rows_ * view.row_stride; i++) view.data[i] = conj(view.data[i]);
  }

  View<Pack> view;

 private:
  // An odd stride spreads a column over all the cache's sets. Short rows go without, and then move as one
  // run.
  static Index stride_for(Index columns) {
    return columns * F::kParts > max<Index>(14, F::kWidth) ? columns | 1 : columns;
  }

  bool is_flat(const View<Scalar>& memory) const {
    return view.row_stride == columns_ && memory.row_stride == columns_ &&
           columns_ * F::kParts <= max<Index>(16, 4 * F::kWidth);
  }
  View<Scalar> dense_view(void* batch, Index matrix) const {
    return {static_cast<Scalar*>(batch) + matrix * rows_ * columns_, columns_};
  }
  Vec<T>* vectors(Index row, Index column) const { return reinterpret_cast<Vec<T>*>(&view(row, column)); }

  Index rows_, columns_;
};

// Fetches the next group's input and this one's output, a share at each of the n steps of each pass.
template <class F>
class GroupLookahead {
 public:
  // Fetches nothing.
  GroupLookahead() = default;
  GroupLookahead(const MatrixBatch& plan, Index first, Index passes)
      : share_(round_up(plan.n * Index(sizeof(typename F::Pack)) / passes, kCacheLine)),
        out_(uintptr_t(plan.out_of<F>(first).data)) {
    const Index matrix_bytes = plan.n * plan.n * sizeof(typename F::Scalar);
    input_ = uintptr_t(plan.input_of<F>(first).data) + F::kWidth * matrix_bytes;
    // Nothing past the batch may be touched.
    if ((plan.batch - first - F::kWidth) * matrix_bytes < Index(share_) * passes * plan.n) share_ = 0;
  }

  LOGLIK_INLINE void fetch(Index step) const {
    for (uintptr_t byte = step * share_; byte < (step + 1) * share_; byte += kCacheLine)
      touch(input_ + byte), touch(out_ + byte);
  }

 private:
  uintptr_t share_ = 0, out_ = 0, input_ = 0;
};

// How many sums `for_products` makes at once: enough to hide a multiply-add's latency.
constexpr int kProducts = 4;

template <int kCount, bool kConjugate, class Pack, class Use>
LOGLIK_INLINE void products(const Pack* x, Index x_stride, const View<Pack>& y, Index first, Index begin,
                            Index end, Use use) {
  Pack sums[kCount] = {};
  const Pack* column = y.data + first * y.column_stride;
  for (Index k = begin; k < end; k++) {
    LOGLIK_UNROLL
    for (int j = 0; j < kCount; j++) {
      add_product<kConjugate>(sums[j], x[k * x_stride], column[k * y.row_stride + j * y.column_stride]);
    }
  }
  LOGLIK_UNROLL
  for (int j = 0; j < kCount; j++) use(first + j, sums[j]);
}

// Calls use(j, Σₖ x[k] · y(k, j)) for each j below `count` in turn, with x conjugated if asked. k runs up to
// `depth`. If `kIsLower` it starts at most `kProducts - 1` above y's diagonal, where y must hold 0.
template <bool kConjugate, bool kIsLower = false, class Pack, class Use>
LOGLIK_INLINE void for_products(const Pack* x, Index x_stride, const View<Pack> y, Index count, Index depth,
                                Use use) {
  Index j = 0;
  for (; j + kProducts <= count; j += kProducts)
    products<kProducts, kConjugate>(x, x_stride, y, j, kIsLower ? j : 0, depth, use);
  if (j + 2 <= count) products<2, kConjugate>(x, x_stride, y, j, kIsLower ? j : 0, depth, use), j += 2;
  if (j < count) products<1, kConjugate>(x, x_stride, y, j, kIsLower ? j : 0, depth, use);
}

// Notes `place` in the lanes that fail here for the first time.
template <class V, class M>
LOGLIK_INLINE void note_failures(V& places, M is_fine, Index place) {
  places = (places != V{}) | is_fine ? places : splat(LaneOf<V>(int(place)));
}

// The same for a pivot. The place of one that is not finite is negated.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE void note_bad_pivots(V& places, V pivot, Index place) {
  const auto is_bad = ~((pivot > T(0)) & (pivot < kInfinity<T>));
  if (!LOGLIK_UNLIKELY(any(is_bad))) return;
  const V number = splat(T(int(place)));
  places = (is_bad & (places == V{})) ? (abs(pivot) < kInfinity<T> ? number : -number) : places;
}

template <class V>
LOGLIK_INLINE V unless_failed(V places, V value) {
  return places == V{} ? value : splat(kNaN<LaneOf<V>>);
}

// Calls body(row, column) for the cells of a lower triangle.
template <class Body>
LOGLIK_INLINE void for_lower(Index n, Body body) {
  for (Index i = 0; i < n; i++) {
    for (Index j = 0; j <= i; j++) body(i, j);
  }
}

// Replaces a factor's diagonal with its reciprocals, and gives the places of failure.
template <class Pack>
LOGLIK_INLINE auto invert_diagonal(const View<Pack>& factor, Index n) {
  auto places = Pack{}.part[0];
  for (Index i = 0; i < n; i++) {
    note_failures(places, is_invertible(factor(i, i)), i + 1);
    factor(i, i) = reciprocal(factor(i, i));
  }
  return places;
}

}  // namespace loglik::LOGLIK_ISA
