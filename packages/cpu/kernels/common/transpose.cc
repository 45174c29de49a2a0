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
  const Index safe = rows < kSide ? 0 : min(columns, readable - (kSide - 1) * (stride + 1));
  T* target = reinterpret_cast<T*>(to);
  Index column = 0;
  for (; column < safe; column += kSide)
    transpose_square(target + column * step * kSide, step * kSide, from + column, stride);
  for (; column < columns; column += kSide)
    transpose_part(target + column * step * kSide, step * kSide, from + column, stride, rows,
                   columns - column, kSide);
}

template <class T>
void lanes_to_rows(T* to, Index stride, const Vec<T>* from, Index step, Index rows, Index columns,
                   Index spoilable) {
  constexpr Index kSide = kLanes<T>;
  const Index safe = rows < kSide ? 0 : max(columns - kSide + 1, spoilable - (kSide - 1) * (stride + 1));
  const T* source = reinterpret_cast<const T*>(from);
  // The last columns go first, so that what they spill into the next row is then overwritten.
  Index column = (columns - 1) & -kSide;
  for (; column >= max<Index>(safe, 0); column -= kSide) {
    const Index length = min(kSide, columns - column);
    transpose_part(to + column, stride, source + column * step * kSide, step * kSide, length, rows, length);
  }
  for (; column >= 0; column -= kSide)
    transpose_square(to + column, stride, source + column * step * kSide, step * kSide);
}

template void transpose_copy(float*, Index, const float*, Index, Index, Index);
template void transpose_copy(double*, Index, const double*, Index, Index, Index);
template void rows_to_lanes(Vec<float>*, Index, const float*, Index, Index, Index, Index);
template void rows_to_lanes(Vec<double>*, Index, const double*, Index, Index, Index, Index);
template void lanes_to_rows(float*, Index, const Vec<float>*, Index, Index, Index, Index);
template void lanes_to_rows(double*, Index, const Vec<double>*, Index, Index, Index, Index);

}  // namespace loglik::LOGLIK_ISA
