#include "tiles.h"

#include "../common/shuffle.h"

namespace loglik::LOGLIK_ISA {
namespace {

template <int kRows, int kColumns, class Body>
LOGLIK_INLINE void for_cells(Body body) {
  LOGLIK_UNROLL
  for (int r = 0; r < kRows; r++) {
    LOGLIK_UNROLL
    for (int c = 0; c < kColumns; c++) body(r, c);
  }
}

template <class T>
LOGLIK_NOINLINE void put_part(T* to, Vec<T> sum, Index count, bool accumulates) {
  store_first(to, accumulates ? sum + load_first(to, count) : sum, count);
}

template <class T, int kRows, int kVectors>
LOGLIK_NOINLINE void multiply_tile(const TileRow<T>& row, const T* left, const T* right, Index right_step,
                                   T* out, Index columns, [[maybe_unused]] Index lookahead) {
  constexpr Index kWidth = kLanes<T>;
  const Index left_stride = row.left_stride, left_step = row.left_step;
  Vec<T> sums[kRows][kVectors];
  for_cells<kRows, kVectors>([&](int r, int v) LOGLIK_LAMBDA { sums[r][v] = Vec<T>{}; });
  const auto add_term = [&]() LOGLIK_LAMBDA {
    for_cells<kRows, kVectors>([&](int r, int v) LOGLIK_LAMBDA {
      sums[r][v] = fma(splat(left[r * left_stride]), load(right + v * kWidth), sums[r][v]);
    });
    left += left_step, right += right_step;
  };
  Index terms = row.depth;
#if !defined(__wasm__)
  constexpr Index kLine = kCacheLine / sizeof(T);
  if (terms >= 4 * kLine) {
    for_cells<kRows, (kVectors * kVectorBytes + kCacheLine - 1) / kCacheLine>(
        [&](int r, int line)
            LOGLIK_LAMBDA { prefetch(uintptr_t(out + r * row.out_stride) + line * kCacheLine); });
  }
  for (; lookahead && terms >= kLine; terms -= kLine) {
    LOGLIK_UNROLL
    for (int r = 0; r < kRows; r++) prefetch(uintptr_t(left + r * left_stride) + lookahead);
#pragma GCC unroll 1
    for (int i = 0; i < kLine; i++) add_term();
  }
#endif
  for (; terms > 0; terms--) add_term();

  const Index out_stride = row.out_stride, last = columns - (kVectors - 1) * kWidth;
  const bool accumulates = row.accumulates;
  for_cells<kRows, kVectors>([&](int r, int v) LOGLIK_LAMBDA {
    T* to = out + r * out_stride + v * kWidth;
    if (v < kVectors - 1 || last >= kWidth)
      return store(to, accumulates ? sums[r][v] + load(to) : sums[r][v]);
    if constexpr (kVectorBytes == 16) return put_part(to, sums[r][v], last, accumulates);
    // Masked stores to short rows overlap, and a load would wait for the one before it.
    if (accumulates) sums[r][v] += load_first(to, last);
  });
  if (kVectorBytes == 16 || last >= kWidth) return;
  LOGLIK_UNROLL
  for (int r = 0; r < kRows; r++)
    store_first(out + r * out_stride + (kVectors - 1) * kWidth, sums[r][kVectors - 1], last);
}

// Takes `kRows` rows from `top` on if there are so many, and leaves the rest to lower tiles.
template <class T, int kRows>
LOGLIK_INLINE void multiply_rows(const TileRow<T>& row, Index top) {
  if (row.rows - top >= kRows) {
    const T *left = row.left + top * row.left_stride, *packed = row.packed;
    for (Index column = 0, width; column < row.columns; column += width) {
      width = tile_width<T>(row.columns - column);
      const bool is_in_place = column < row.columns_in_place;
      const auto multiply = width == kLanes<T>       ? multiply_tile<T, kRows, 1>
                            : width == 2 * kLanes<T> ? multiply_tile<T, kRows, 2>
                                                     : multiply_tile<T, kRows, kTileVectors>;
      multiply(row, left, is_in_place ? row.right + column : packed, is_in_place ? row.right_step : width,
               row.out + top * row.out_stride + column, row.columns - column, column ? 0 : row.lookahead);
      if (!is_in_place) packed += width * row.depth;
    }
    top += kRows;
  }
  if constexpr (kRows > 1) {
    if (top < row.rows) multiply_rows<T, kRows / 2>(row, top);
  }
}

template <class T, int kRows, int kColumns>
LOGLIK_NOINLINE void multiply_dots(const DotProducts<T>& dots, Index top, Index column) {
  const Index left_stride = dots.left_stride, right_stride = dots.right_stride, depth = dots.depth;
  const T *left = dots.left + top * left_stride, *right = dots.right + column * right_stride;
  Vec<T> sums[kRows][kColumns];
  for_cells<kRows, kColumns>([&](int r, int c) LOGLIK_LAMBDA { sums[r][c] = Vec<T>{}; });
  const auto add_terms = [&](auto get) LOGLIK_LAMBDA {
    for_cells<kRows, kColumns>([&](int r, int c) LOGLIK_LAMBDA {
      sums[r][c] = fma(get(left + r * left_stride), get(right + c * right_stride), sums[r][c]);
    });
  };
  Index terms = depth;
  for (; terms >= kLanes<T>; terms -= kLanes<T>, left += kLanes<T>, right += kLanes<T>)
    add_terms([](const T* from) LOGLIK_LAMBDA { return load(from); });
  if (terms > 0) add_terms([&](const T* from) LOGLIK_LAMBDA { return load_first(from, terms); });
  for_cells<kRows, kColumns>([&](int r, int c) LOGLIK_LAMBDA {
    T& out = dots.out[(top + r) * dots.out_stride + column + c];
    out = dots.accumulates ? out + sum_lanes(sums[r][c]) : sum_lanes(sums[r][c]);
  });
}

}  // namespace

template <class T>
void TileRow<T>::multiply() const {
  multiply_rows<T, kTileRows>(*this, 0);
}

template <class T>
void DotProducts<T>::multiply() const {
  constexpr int kRows = 4, kColumns = kVectorBytes == 64 ? 3 : kVectorBytes == 32 ? 2 : 1;
  Index top = 0;
  for (; top + kRows <= rows; top += kRows) {
    Index column = 0;
    for (; column + kColumns <= columns; column += kColumns)
      multiply_dots<T, kRows, kColumns>(*this, top, column);
    for (; column < columns; column++) multiply_dots<T, kRows, 1>(*this, top, column);
  }
  for (; top < rows; top++) {
    for (Index column = 0; column < columns; column++) multiply_dots<T, 1, 1>(*this, top, column);
  }
}

template struct TileRow<float>;
template struct TileRow<double>;
template struct DotProducts<float>;
template struct DotProducts<double>;

}  // namespace loglik::LOGLIK_ISA
