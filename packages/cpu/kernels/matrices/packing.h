// Lays the operands of a real product out as its tiles read them.
#pragma once

#include "../common/transpose.h"
#include "real-product.h"
#include "tiles.h"

namespace loglik::LOGLIK_ISA {

// How many rows ahead to fetch, where they lie too far apart for the processor to foresee.
constexpr Index kRowsAhead = 6;

template <class T>
constexpr Index kLine = kCacheLine / sizeof(T);

// Row `row` of a matrix whose column stride is 1, as T.
template <class T>
LOGLIK_INLINE const T* read_row(const Strided& from, Index row, Index columns, T* buffer) {
  if (from.row_stride > 2 * columns || from.row_stride >= 256) {
    const Index size = size_of(from.data.dtype);
    const uintptr_t ahead =
        uintptr_t(from.data.memory) + uintptr_t(row + kRowsAhead) * from.row_stride * size;
    for (Index byte = 0; byte < columns * size; byte += kCacheLine) prefetch(ahead + byte);
  }
  return read(from.data, row * from.row_stride, columns, buffer);
}

// Some rows as T with a column stride of 1: where they lie, or in `buffer`.
template <class T>
Strided rows_of(const Strided& from, Index rows, Index columns, T* buffer) {
  const bool is_converted = from.data.dtype != kDtypeOf<T>;
  if (from.column_stride == 1 && !is_converted) return from;
  if (from.column_stride == 1 && from.row_stride == columns) {
    read_into(buffer, from.data, 0, rows * columns);
  } else if (from.column_stride == 1) {
    for (Index r = 0; r < rows; r++) read_row(from, r, columns, buffer + r * columns);
  } else if (!is_converted) {
    transpose_copy(buffer, columns, from.data.as<T>(), from.column_stride, columns, rows);
  } else {
    for (Index r = 0; r < rows; r++) {
      for (Index c = 0; c < columns; c++)
        buffer[r * columns + c] = T(read_number(from.data, r + c * from.column_stride));
    }
  }
  return Strided::dense(typed(buffer), columns);
}

// Lays `[depth, columns]` out as `TileRow::packed`. `buffer` takes a row, or a tile.
template <class T>
void pack_right(T* packed, const Strided& from, Index depth, Index columns, T* buffer) {
  if (from.column_stride != 1) {
    for (Index column = 0, width; column < columns; column += width, packed += width * depth) {
      width = tile_width<T>(columns - column);
      const Index count = min(width, columns - column);
      if (count < width) fill(packed, width * depth, T(0));
      const Strided lines = rows_of(from.from(0, 0, column).transposed(), count, depth, buffer);
      transpose_copy(packed, width, lines.data.as<T>(), lines.row_stride, count, depth);
    }
    return;
  }
  constexpr Index kWidth = kTileVectors * kLanes<T>;
  for (Index term = 0; term < depth; term++) {
    const T* row = read_row(from, term, columns, buffer);
    Index column = 0;
    for (; columns - column > 4 * kLanes<T>; column += kWidth) {
      T* to = packed + column * depth + term * kWidth;
      LOGLIK_UNROLL
      for (Index i = 0; i < kWidth; i += kLanes<T>) store(to + i, load(row + column + i));
    }
    for (Index width; column < columns; column += width) {
      width = tile_width<T>(columns - column);
      T* to = packed + column * depth + term * width;
      for (Index i = 0; i < width; i += kLanes<T>)
        store(to + i, load_up_to(row + column + i, columns - column - i));
    }
  }
}

// Lays `[rows, depth]`, whose row stride is 1, out as `[depth, kTileRows]` for each tile. `buffer` takes a
// column.
template <class T>
void pack_left(T* packed, const Strided& from, Index rows, Index depth, T* buffer) {
  const Strided terms = from.transposed();
  for (Index term = 0; term < depth; term++) {
    const T* column = read_row(terms, term, rows, buffer);
    T* to = packed + term * kTileRows;
    Index top = 0;
    for (; top + kTileRows <= rows; top += kTileRows)
      __builtin_memcpy(to + top * depth, column + top, kTileRows * sizeof(T));
    if (top < rows) copy(to + top * depth, column + top, rows - top);
  }
}

}  // namespace loglik::LOGLIK_ISA
