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

// Stops the compiler from working out every row's address beforehand, which takes longer than a short tile.
template <class Pointer>
LOGLIK_INLINE void hide(Pointer& pointer) {
#if !defined(__wasm__)
  asm volatile("" : "+r"(pointer));
#endif
  (void)pointer;
}

// For processors with no masked stores.
template <class T>
LOGLIK_NOINLINE void put_elements(const TileRow<T>& row, T* out, const T* sums, Index rows, Index width,
                                  Index columns) {
  for (Index r = 0; r < rows; r++, out += row.out_stride, sums += width) {
    for (Index c = 0; c < columns; c++) out[c] = row.accumulates ? out[c] + sums[c] : sums[c];
  }
}

template <class T, int kRows, int kVectors>
LOGLIK_INLINE void put_tile(const TileRow<T>& row, T* out, Vec<T> (&sums)[kRows][kVectors], Index columns) {
  constexpr Index kWidth = kLanes<T>;
  const Index stride = row.out_stride, last = columns - (kVectors - 1) * kWidth;
  const auto for_places = [&](auto body) LOGLIK_LAMBDA {
    T* line = out;
    for_cells<kRows, kVectors>([&](int r, int v) LOGLIK_LAMBDA {
      body(line + v * kWidth, sums[r][v], v == kVectors - 1);
      if (v == kVectors - 1) hide(line += stride);
    });
  };
  if (last >= kWidth) {
    if (row.accumulates) for_places([](T* at, Vec<T>& sum, bool) LOGLIK_LAMBDA { sum += load(at); });
    for_places([](T* at, Vec<T> sum, bool) LOGLIK_LAMBDA { store(at, sum); });
  } else if constexpr (kVectorBytes == 16) {
    Vec<T> saved[kRows][kVectors];
    for_cells<kRows, kVectors>([&](int r, int v) LOGLIK_LAMBDA { saved[r][v] = sums[r][v]; });
    put_elements(row, out, reinterpret_cast<const T*>(saved), kRows, kVectors * kWidth, columns);
  } else {
    // Masked stores to short rows overlap, so a load among them would have to wait.
    if (row.accumulates) {
      for_places([&](T* at, Vec<T>& sum, bool is_last)
                     LOGLIK_LAMBDA { sum += is_last ? load_first(at, last) : load(at); });
    }
    for_places([&](T* at, Vec<T> sum, bool is_last)
                   LOGLIK_LAMBDA { is_last ? store_first(at, sum, last) : store(at, sum); });
  }
}

// Lines to fetch while a tile is busy: one for each of its rows, `stride` apart, and then `step` further on.
struct Fetches {
  uintptr_t address, stride, step;
};

template <class T, int kRows, int kVectors>
LOGLIK_NOINLINE void multiply_tile(const TileRow<T>& row, const T* left, const T* right, Index right_step,
                                   T* out, Index columns, [[maybe_unused]] const Fetches& fetches) {
  constexpr Index kWidth = kLanes<T>;
  const Index left_stride = row.left_stride, left_step = row.left_step;
  Vec<T> sums[kRows][kVectors];
  for_cells<kRows, kVectors>([&](int r, int v) LOGLIK_LAMBDA { sums[r][v] = Vec<T>{}; });
  const auto add_term = [&](Index left_offset, Index right_offset) LOGLIK_LAMBDA {
    for_cells<kRows, kVectors>([&](int r, int v) LOGLIK_LAMBDA {
      sums[r][v] = fma(splat((left + r * left_stride)[left_offset]), load(right + right_offset + v * kWidth),
                       sums[r][v]);
    });
  };
  Index terms = row.depth;
#if defined(__wasm__)
  // Constant offsets are free. An engine would put all the loads first and run out of registers, but for the
  // test after each term.
  if (kRows == kTileRows && kVectors == kTileVectors && left_step == 1 && right_step == kVectors * kWidth) {
    constexpr int kUnrolled = 8;
    for (; terms > 0; terms -= kUnrolled, left += kUnrolled, right += kUnrolled * kVectors * kWidth) {
      LOGLIK_UNROLL
      for (int i = 0; i < kUnrolled; i++) {
        add_term(i, i * kVectors * kWidth);
        if (terms == i + 1) break;
      }
    }
  }
  for (; terms > 0; terms--, left += left_step, right += right_step) add_term(0, 0);
#else
  constexpr Index kLine = kCacheLine / sizeof(T);
  if (terms >= 8 * kLine) {
    uintptr_t line = uintptr_t(out);
    for (int r = 0; r < kRows; r++, hide(line += row.out_stride * sizeof(T))) {
      for (int byte = 0; byte < kVectors * kVectorBytes; byte += kCacheLine) prefetch(line + byte);
    }
  }
  for (uintptr_t address = fetches.address; terms > 0; address += fetches.step) {
    Index count = terms;
    if (address) {
      uintptr_t line = address;
      LOGLIK_UNROLL
      for (int r = 0; r < kRows; r++) prefetch(line), hide(line += fetches.stride);
      count = min(terms, kLine);
    }
    for (terms -= count; count > 0; count--, left += left_step, right += right_step) add_term(0, 0);
  }
#endif
  put_tile(row, out, sums, columns);
}

template <class T, int kRows>
LOGLIK_INLINE Fetches next_fetches(const TileRow<T>& row, const T* left, Index column) {
  if (!kCanPrefetch) return {};
  if (row.lookahead && column == 0)
    return {uintptr_t(left) + row.lookahead, row.left_stride * sizeof(T), kCacheLine};
  const uintptr_t bytes = (row.depth * sizeof(T) + kCacheLine - 1) / kCacheLine * kRows * kCacheLine;
  return {row.upcoming ? row.upcoming->take(bytes) : 0, kCacheLine, kRows * kCacheLine};
}

// Takes `kRows` rows from `top` on if there are so many, and leaves the rest to lower tiles.
template <class T, int kRows>
LOGLIK_INLINE void multiply_rows(const TileRow<T>& row, Index top) {
  if (row.rows - top >= kRows) {
    const T *left = row.left + top * row.left_stride, *packed = row.packed;
    for (Index column = 0, width; column < row.columns; column += width) {
      width = tile_width<T>(row.columns - column);
      const bool is_in_place = column < row.columns_in_place;
      const Fetches fetches = next_fetches<T, kRows>(row, left, column);
      const auto multiply = [&](auto vectors) LOGLIK_LAMBDA {
        multiply_tile<T, kRows, decltype(vectors){}>(
            row, left, is_in_place ? row.right + column : packed, is_in_place ? row.right_step : width,
            row.out + top * row.out_stride + column, row.columns - column, fetches);
      };
      width == kTileVectors* kLanes<T> ? multiply(Constant<kTileVectors>{})
      : width == kLanes<T>             ? multiply(Constant<1>{})
                                       : multiply(Constant<2>{});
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
