#include "transpose.h"

#include "shuffle.h"

namespace loglik::LOGLIK_ISA {
namespace {

template <class T>
LOGLIK_INLINE void transpose_square(T* to, Index to_stride, const T* from, Index from_stride) {
  Vec<T> square[kLanes<T>];
  LOGLIK_UNROLL
  for (int i = 0; i < kLanes<T>; i++) square[i] = load(from + i * from_stride);
  transpose(square);
  LOGLIK_UNROLL
  for (int i = 0; i < kLanes<T>; i++) store(to + i * to_stride, square[i]);
}

// Missing rows repeat the last one, and `length` elements of each transposed row are stored.
template <class T>
LOGLIK_NOINLINE void transpose_part(T* to, Index to_stride, const T* from, Index from_stride, Index rows,
                                    Index columns, Index length) {
  Vec<T> square[kLanes<T>];
  LOGLIK_UNROLL
  for (int i = 0; i < kLanes<T>; i++) {
    square[i] = load_up_to(from + min<Index>(i, rows - 1) * from_stride, columns);
  }
  transpose(square);
  LOGLIK_UNROLL
  for (int i = 0; i < kLanes<T>; i++) {
    if (i < columns) store_up_to(to + i * to_stride, square[i], length);
  }
}

}  // namespace

template <class T>
void transpose_copy(T* to, Index to_stride, const T* from, Index from_stride, Index rows, Index columns) {
  constexpr Index kSide = kLanes<T>;
  const auto square = [&](Index row, Index column) LOGLIK_LAMBDA {
    // The last square overlaps its neighbour, which is quicker than masking it.
    row = max<Index>(0, min(row, rows - kSide));
    column = max<Index>(0, min(column, columns - kSide));
    T* target = to + column * to_stride + row;
    const T* source = from + row * from_stride + column;
    if (rows >= kSide && columns >= kSide) return transpose_square(target, to_stride, source, from_stride);
    transpose_part(target, to_stride, source, from_stride, rows, columns, rows);
  };
  // Follows the lines of the side with the longer stride, whose other lines would not stay in the cache.
  const bool along_source = from_stride > to_stride;
  for (Index outer = 0; outer < (along_source ? rows : columns); outer += kSide) {
    for (Index inner = 0; inner < (along_source ? columns : rows); inner += kSide) {
      square(along_source ? outer : inner, along_source ? inner : outer);
    }
  }
}

template <class T>
void rows_to_lanes(Vec<T>* to, const T* from, Index stride, Index rows, Index columns, Index readable) {
  constexpr Index kSide = kLanes<T>;
  for (Index column = 0; column < columns; column += kSide) {
    T* target = reinterpret_cast<T*>(to + column);
    if (rows == kSide && (kSide - 1) * stride + column + kSide <= readable) {
      transpose_square(target, kSide, from + column, stride);
    } else {
      transpose_part(target, kSide, from + column, stride, rows, columns - column, kSide);
    }
  }
}

template <class T>
void lanes_to_rows(T* to, Index stride, const Vec<T>* from, Index rows, Index columns, Index spoilable) {
  constexpr Index kSide = kLanes<T>;
  // The last columns go first, so that what they spill into the next row is then overwritten.
  for (Index column = (columns - 1) / kSide * kSide; column >= 0; column -= kSide) {
    const T* source = reinterpret_cast<const T*>(from + column);
    const Index length = min(kSide, columns - column);
    if (rows == kSide && (length == kSide || (kSide - 1) * stride + column + kSide <= spoilable)) {
      transpose_square(to + column, stride, source, kSide);
    } else {
      transpose_part(to + column, stride, source, kSide, length, rows, length);
    }
  }
}

template void transpose_copy(float*, Index, const float*, Index, Index, Index);
template void transpose_copy(double*, Index, const double*, Index, Index, Index);
template void rows_to_lanes(Vec<float>*, const float*, Index, Index, Index, Index);
template void rows_to_lanes(Vec<double>*, const double*, Index, Index, Index, Index);
template void lanes_to_rows(float*, Index, const Vec<float>*, Index, Index, Index);
template void lanes_to_rows(double*, Index, const Vec<double>*, Index, Index, Index);

}  // namespace loglik::LOGLIK_ISA
