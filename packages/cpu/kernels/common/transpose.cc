#include "transpose.h"

#include "shuffle.h"

namespace loglik::LOGLIK_ISA {
namespace {

template <class T>
LOGLIK_INLINE void transpose_square(T* to, Index to_stride, const T* from, Index from_stride) {
  Vec<T> square[kLanes<T>];
  unrolled<kLanes<T>>([&](auto i) LOGLIK_LAMBDA { square[i] = load(from + i * from_stride); });
  transpose(square);
  unrolled<kLanes<T>>([&](auto i) LOGLIK_LAMBDA { store(to + i * to_stride, square[i]); });
}

// Missing rows repeat the last one, and `length` elements of each transposed row are stored.
template <class T>
LOGLIK_NOINLINE void transpose_part(T* to, Index to_stride, const T* from, Index from_stride, Index rows,
                                    Index columns, Index length) {
  Vec<T> square[kLanes<T>];
  unrolled<kLanes<T>>([&](auto i) LOGLIK_LAMBDA {
    square[i] = load_up_to(from + min<Index>(i, rows - 1) * from_stride, columns);
  });
  transpose(square);
  unrolled<kLanes<T>>([&](auto i) LOGLIK_LAMBDA {
    if (i < columns) store_up_to(to + i * to_stride, square[i], length);
  });
}

// Moves `kLanes` adjacent rows, if they are so short that a square would be mostly waste. Says if they were.
template <bool kToLanes, class T, int kColumns = min(kLanes<T> - 1, 7)>
LOGLIK_INLINE bool move_narrow(T* to, const T* from, Index lanes_stride, Index columns) {
  if constexpr (kColumns == 0) {
    return false;
  } else {
    if (columns < kColumns) return move_narrow<kToLanes, T, kColumns - 1>(to, from, lanes_stride, columns);
    if (columns > kColumns) return false;
    Vec<T> vectors[kColumns];
    unrolled<kColumns>(
        [&](auto i) LOGLIK_LAMBDA { vectors[i] = load(from + i * (kToLanes ? kLanes<T> : lanes_stride)); });
    transpose_narrow<kToLanes>(vectors);
    unrolled<kColumns>(
        [&](auto i) LOGLIK_LAMBDA { store(to + i * (kToLanes ? lanes_stride : kLanes<T>), vectors[i]); });
    return true;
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
void rows_to_lanes(Vec<T>* to, Index step, const T* from, Index stride, Index rows, Index columns,
                   Index readable) {
  constexpr Index kSide = kLanes<T>;
  T* target = reinterpret_cast<T*>(to);
  step *= kSide;
  if (rows == kSide && stride == columns && move_narrow<true>(target, from, step, columns)) return;
  const bool is_whole = rows == kSide && (columns >= kSide || readable >= (kSide - 1) * stride + kSide);
  for (Index next = 0; next < columns; next += kSide) {
    const Index column = max<Index>(0, min(next, columns - kSide));
    if (is_whole) transpose_square(target + column * step, step, from + column, stride);
    if (!is_whole) transpose_part(target + column * step, step, from + column, stride, rows, columns, kSide);
  }
}

template <class T>
void lanes_to_rows(T* to, Index stride, const Vec<T>* from, Index step, Index rows, Index columns,
                   Index spoilable) {
  constexpr Index kSide = kLanes<T>;
  const T* source = reinterpret_cast<const T*>(from);
  step *= kSide;
  if (rows == kSide && stride == columns && move_narrow<false>(to, source, step, columns)) return;
  // The rows are stored in order, so what each spills into the next is overwritten.
  const bool is_whole = rows == kSide && (columns >= kSide || spoilable >= (kSide - 1) * stride + kSide);
  const Index length = min(kSide, columns);
  for (Index next = 0; next < columns; next += kSide) {
    const Index column = min(next, columns - length);
    if (is_whole) transpose_square(to + column, stride, source + column * step, step);
    if (!is_whole) transpose_part(to + column, stride, source + column * step, step, length, rows, length);
  }
}

template void transpose_copy(float*, Index, const float*, Index, Index, Index);
template void transpose_copy(double*, Index, const double*, Index, Index, Index);
template void rows_to_lanes(Vec<float>*, Index, const float*, Index, Index, Index, Index);
template void rows_to_lanes(Vec<double>*, Index, const double*, Index, Index, Index, Index);
template void lanes_to_rows(float*, Index, const Vec<float>*, Index, Index, Index, Index);
template void lanes_to_rows(double*, Index, const Vec<double>*, Index, Index, Index, Index);

}  // namespace loglik::LOGLIK_ISA
