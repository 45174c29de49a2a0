// An S×S tile in shared memory, and the work on a diagonal tile that a product cannot do. That work is true
// substitution, 16 columns at a time: multiplying by an inverted diagonal tile would cost its condition
// number.
#pragma once

#include "band-product.cuh"
#include "batch.cuh"
#include "tile-product.cuh"

template <class T, int S>
struct Tile {
  static constexpr int kPitch = paddedWidth<T>(S), kSize = S * kPitch;
  T* cells;

  DEVICE T& operator()(int row, int column) const { return cells[row * kPitch + column]; }

  // Calls visit(exists, cell, element, row, column) for the thread's share, with neighbouring threads along
  // the view's memory.
  template <class Visit>
  DEVICE void forEachCell(const View<T>& view, int rows, int columns, Visit visit) const {
    const auto walk = [&](bool alongRows) {
      const int across = threadIdx.x % S, first = threadIdx.x / S;
      const int end = across >= (alongRows ? columns : rows) ? 0 : alongRows ? rows : columns;
      const Index step = computedOnce(2 * (alongRows ? view.rowStride : view.columnStride));
      T* element = view.at(0, alongRows ? first : across, alongRows ? across : first).data;
      T* cell = alongRows ? &(*this)(first, across) : &(*this)(across, first);
#pragma unroll 8
      for (int i = 0; i < S; i += 2, element += step, cell += alongRows ? 2 * kPitch : 2) {
        const int down = first + i;
        visit(down < end, cell, element = computedOnce(element), alongRows ? down : across,
              alongRows ? across : down);
      }
    };
    view.runsAlongRows() ? walk(true) : walk(false);
  }

  DEVICE void fill(const View<T>& view, int rows, int columns, T value) const {
    forEachCell(view, rows, columns, [&](bool exists, T*, T* to, int, int) {
      if (exists) *to = value;
    });
  }

  // Stores valueAt(cell, row, column), up to `reach` columns past the diagonal.
  template <class ValueAt>
  DEVICE void store(const View<T>& view, int rows, int columns, int reach, ValueAt valueAt) const {
    forEachCell(view, rows, columns, [&](bool exists, T* cell, T* to, int row, int column) {
      const T value = conjugate(valueAt(*cell, row, column), view.isConjugate);
      if (exists & (column - row <= reach)) *to = value;
    });
  }

  template <class Product>
  DEVICE void assign(Product& product, Real<T> factor) const {
    product.forEach([&](int row, int column, T sum) { (*this)(row, column) = sum * factor; });
  }

  // Starts a factor's diagonal tile on its way, unconjugated, with reciprocals on the diagonal.
  DEVICE void stageTriangle(const View<T>& view, int n) const {
    const int i = least<int>(threadIdx.x, n - 1);
    const T diagonal = *view.at(0, i, i).data;
    forEachCell(view, n, n, [](bool exists, T* cell, T* from, int row, int column) {
      if (exists & (column < row)) copyAsync(cell, from);
    });
    if (threadIdx.x < n) (*this)(i, i) = reciprocal(diagonal);
  }

  // The warp's 16 rows, in the band of columns from `band`, less their earlier columns times the triangle's
  // rows.
  DEVICE void updateBand(const Tile& triangle, int band, bool conjugated) const {
    T* const rows = &(*this)(warpIndex() * kBand, 0);
    BandProduct<T, kPitch> product;
#pragma unroll 1
    for (int k = 0; k < band; k += kBand) product.add(rows + k, &triangle(band, k), conjugated);
    product.subtractFrom(rows + band);
    __syncwarp();
  }

  DEVICE void substituteBand(const Tile& triangle, int band, int n, bool conjugated) const {
    if (laneIndex() < kBand) {
      T* const row = &(*this)(warpIndex() * kBand + laneIndex(), band);
      T x[kBand];
      loadRow(x, row);
      substituteForward(x, &triangle(band, band), kPitch, n - band, conjugated);
      storeRow(row, x);
    }
    __syncwarp();
  }

  // Each row x becomes the solution of x · triangleᵀ = row. Warps keep to their own rows.
  DEVICE void solve(const Tile& triangle, bool conjugated, int rows, int n, int firstBand) const {
#pragma unroll 1
    for (int band = firstBand; band < n && warpIndex() * kBand < rows; band += kBand) {
      if (band > firstBand) updateBand(triangle, band, conjugated);
      substituteBand(triangle, band, n, conjugated);
    }
    __syncthreads();
  }

  // Uses the memory after the tile, and leaves the factor's diagonal in the padding column. Tells `onFailure`
  // each band's first bad pivot, in order.
  template <class OnFailure>
  DEVICE void factor(int n, OnFailure onFailure) const {
    const int warpRow = warpIndex() * kBand;
#pragma unroll 1
    for (int band = 0; band < n; band += kBand) {
      if (band > 0 && warpRow >= band && warpRow < n) updateBand(*this, band, true);
      if (warpRow == band) {
        const int row = laneIndex() % kBand;
        Real<T> diagonal;
        const int place = factorRows<kBand, OneWarp>(&(*this)(band, band), kPitch, n - band, row,
                                                     laneIndex() < kBand, cells + kSize, diagonal);
        if (laneIndex() < kBand) (*this)(band + row, S) = fromReal<T>(diagonal);
        if (laneIndex() == 0 && place) onFailure(placeFrom(band, place));
      }
      __syncthreads();
      if (warpRow > band && warpRow < n) substituteBand(*this, band, n, true);
      __syncthreads();
    }
  }
};

// These two give something that has `store`. Sums of plain multiply-adds go through shared memory, as a
// lane's are too scattered to store.
template <class T, int S>
DEVICE decltype(auto) resultOf(TileProduct<T, S>& product) {
  if constexpr (kUsesMma<T>) {
    return (product);
  } else {
    const Tile<T, S> tile{dynamicShared<T>()};
    tile.assign(product, 1);
    __syncthreads();
    return Tile<T, S>(tile);
  }
}

// The rows x of x · triangleᵀ = -product. The warp's are 0 before column `first`, a multiple of 16.
template <class T, int S>
DEVICE decltype(auto) solutionOf(TileProduct<T, S>& product, const View<T>& view, int rows, int n,
                                 int first) {
  const Tile<T, S> tile{dynamicShared<T>()}, triangle{tile.cells + (kUsesMma<T> ? 0 : tile.kSize)};
  triangle.stageTriangle(view, n);
  if (!kUsesMma<T>) tile.assign(product, -1);
  awaitCopies();
  __syncthreads();
  if constexpr (kUsesMma<T>) {
    if (product.firstRow() < rows) product.accumulator.solve(triangle, view.isConjugate, first, n);
    return (product);
  } else {
    tile.solve(triangle, view.isConjugate, rows, n, first);
    return Tile<T, S>(tile);
  }
}

// Stores a tile of a matrix's lower triangle. With `mirrors` the matrix is Hermitian, and gets the image too.
template <class Result, class T, class ValueOf>
DEVICE void storeTile(Result&& result, const View<T>& matrix, Index row, Index column, int rows, int columns,
                      bool mirrors, ValueOf valueOf) {
  const bool isFolded = mirrors && row == column;
#pragma unroll 1
  for (int image = 0; image <= mirrors; image++) {
    const View<T> to = (image ? matrix.transposed().conjugated() : matrix).at(0, row, column);
    result.store(to, rows, columns, isFolded ? -image : kWholeTile, [&](T cell, int r, int c) {
      const T value = valueOf(cell, r, c);
      // An imaginary part that is NaN marks a failed matrix, and stays.
      return kIsComplex<T> && isFolded && r == c ? value * Real<T>(0.5) + conjugate(value) * Real<T>(0.5)
                                                 : value;
    });
  }
}
