// An S×S tile in shared memory, and the work on a diagonal tile that a product cannot do. That work is true
// substitution, 16 columns at a time: multiplying by an inverted diagonal tile would cost its condition
// number.
#pragma once

#include "band-product.cuh"
#include "batch.cuh"

template <class T, int S>
struct Tile {
  static constexpr int kPitch = paddedWidth<T>(S), kSize = S * kPitch;
  T* cells;

  DEVICE T& operator()(int row, int column) const { return cells[row * kPitch + column]; }

  // Calls visit(cell, element, row, column) for the thread's share, with neighbouring threads along the
  // view's memory.
  template <class Visit>
  DEVICE void forEachCell(const View<T>& view, int rows, int columns, Visit visit) const {
    const bool alongRows = view.runsAlongRows();
    const int across = threadIdx.x % S, end = across >= (alongRows ? columns : rows) ? 0
                                              : alongRows                            ? rows
                                                                                     : columns;
    int down = threadIdx.x / S;
    const Index step = 2 * (alongRows ? view.rowStride : view.columnStride);
    T* element = view.at(0, alongRows ? down : across, alongRows ? across : down).data;
    T* cell = alongRows ? &(*this)(down, across) : &(*this)(across, down);
#pragma unroll 4
    for (; down < end; down += 2, element += step, cell += alongRows ? 2 * kPitch : 2) {
      visit(cell, element, alongRows ? down : across, alongRows ? across : down);
    }
  }

  // Stores valueAt(cell, row, column).
  template <class ValueAt>
  DEVICE void store(const View<T>& view, int rows, int columns, ValueAt valueAt) const {
    forEachCell(view, rows, columns, [&](T* cell, T* to, int row, int column) {
      *to = conjugate(valueAt(*cell, row, column), view.isConjugate);
    });
  }

  DEVICE void assign(TileProduct<T, S>& product, Real<T> factor) const {
    product.forEach([&](int row, int column, T sum) { (*this)(row, column) = sum * factor; });
  }

  // Starts a factor's diagonal tile on its way, unconjugated. Follow it with finishTriangle.
  DEVICE void stageTriangle(const View<T>& view, int n) const {
    forEachCell(view, n, n, [](T* cell, T* from, int row, int column) {
      if (column <= row) copyAsync(cell, from);
    });
  }

  DEVICE void finishTriangle(int n) const {
    awaitCopies();
    __syncthreads();
    if (const int i = threadIdx.x; i < n) (*this)(i, i) = reciprocal((*this)(i, i));
    __syncthreads();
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
  DEVICE void solve(const Tile& triangle, bool conjugated, int rows, int n, int firstBand = 0) const {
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
        Real<T> diagonal = 1;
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
