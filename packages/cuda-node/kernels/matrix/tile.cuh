// An S×S tile in shared memory, and the work on a diagonal tile that a product cannot do. That work is true
// substitution, 16 columns at a time: multiplying by an inverted diagonal tile would cost its condition
// number.
#pragma once

#include "lane-rows.cuh"
#include "tile-product.cuh"

template <class T, int S>
struct Tile {
  static constexpr int kPitch = paddedWidth<T>(S), kSize = S * kPitch, kBand = 16;
  T* cells;

  DEVICE T& operator()(int row, int column) const { return cells[row * kPitch + column]; }

  // Calls visit(row, column, element) for the thread's cells, with neighbouring threads along the view's
  // memory. Cells go in batches, all `first` steps before any `second`, which keeps their loads in flight
  // together.
  template <class First, class Second>
  DEVICE static void forEachCell(const View<T>& view, First first, Second second) {
    constexpr int kBatch = sizeof(T) == 16 ? 8 : 16;
    const bool alongRows = view.runsAlongRows();
    const int across = threadIdx.x % S;
    const Index step = 2 * (alongRows ? view.rowStride : view.columnStride);
    T* element = view.at(0, alongRows ? threadIdx.x / S : across, alongRows ? across : threadIdx.x / S).data;
#pragma unroll 1
    for (int down = threadIdx.x / S; down < S; down += 2 * kBatch, element += kBatch * step) {
      T values[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; i++) {
        values[i] =
            first(alongRows ? down + 2 * i : across, alongRows ? across : down + 2 * i, element + i * step);
      }
#pragma unroll
      for (int i = 0; i < kBatch; i++) {
        second(alongRows ? down + 2 * i : across, alongRows ? across : down + 2 * i, element + i * step,
               values[i]);
      }
    }
  }

  // Cells that are not read become 0.
  DEVICE void load(const View<T>& view, int rows, int columns, bool lowerOnly) const {
    forEachCell(
        view,
        [&](int row, int column, const T* from) {
          return row < rows && column < columns && !(lowerOnly && column > row) ? *from : T{};
        },
        [&](int row, int column, T*, T value) { (*this)(row, column) = conjugate(value, view.isConjugate); });
  }

  template <class ValueAt>
  DEVICE static void store(const View<T>& view, int rows, int columns, ValueAt valueAt) {
    forEachCell(
        view,
        [&](int row, int column, T*) { return row < rows && column < columns ? valueAt(row, column) : T{}; },
        [&](int row, int column, T* to, T value) {
          if (row < rows && column < columns) *to = conjugate(value, view.isConjugate);
        });
  }

  DEVICE void subtract(const TileProduct<T, S>& product) const {
    product.forEach([&](int row, int column, T sum) { (*this)(row, column) = (*this)(row, column) - sum; });
  }

  // Loads a factor's diagonal tile, ready for `solve`.
  DEVICE void loadTriangle(const View<T>& view, int n) const {
    const int i = threadIdx.x;
    const T diagonal = i < n ? view.load(i, i) : fromReal<T>(1);
    load(view, n, n, true);
    const T inverse = reciprocal(diagonal);
    __syncthreads();
    if (i < S) (*this)(i, i) = inverse;
    __syncthreads();
  }

  // The warp's 16 rows, in the band of columns from `band`, less their earlier columns times the triangle's
  // rows.
  DEVICE void updateBand(const Tile& triangle, int band, bool conjugated) const {
    const int g = laneIndex() >> 2, t = laneIndex() & 3;
    T* const rows = &(*this)(warpIndex() * kBand + g, 0);
    const T* const others = &triangle(band, 0);
    T sums[2][4] = {};
    if constexpr (kUsesMma<T>) {
#pragma unroll 4
      for (int k = t; k < band; k += 4) {
#pragma unroll
        for (int j = 0; j < 2; j++)
          mma(sums[j], rows[k], rows[8 * kPitch + k],
              conjugate(others[(8 * j + g) * kPitch + k], conjugated));
      }
    } else {
      constexpr int W = 16 / sizeof(T);
      const auto run = [](const T* from) { return *reinterpret_cast<const Access<T>*>(from); };
      for (int k = 0; k < band; k += W) {
        const Access<T> a[2] = {run(rows + k), run(rows + 8 * kPitch + k)};
#pragma unroll
        for (int j = 0; j < 4; j++) {
          const Access<T> b = run(others + (j / 2 * 8 + 2 * t + j % 2) * kPitch + k);
#pragma unroll
          for (int e = 0; e < 2 * W; e++)
            addProduct(sums[j / 2][e % 2 * 2 + j % 2], a[e % 2].at[e / 2],
                       conjugate(b.at[e / 2], conjugated));
        }
      }
    }
#pragma unroll
    for (int e = 0; e < 8; e++) {
      T& cell = rows[e % 4 / 2 * 8 * kPitch + band + e / 4 * 8 + 2 * t + e % 2];
      cell = cell - sums[e / 4][e % 4];
    }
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
  DEVICE void solve(const Tile& triangle, int rows, int n, int firstBand = 0) const {
#pragma unroll 1
    for (int band = firstBand; band < n && warpIndex() * kBand < rows; band += kBand) {
      if (band > firstBand) updateBand(triangle, band, false);
      substituteBand(triangle, band, n, false);
    }
    __syncthreads();
  }

  // Leaves the factor's diagonal in the padding column. Tells `onFailure` each band's first bad pivot, in
  // order.
  template <class OnFailure>
  DEVICE void factor(int n, OnFailure onFailure) const {
    const int mine = warpIndex() * kBand;
#pragma unroll 1
    for (int band = 0; band < n; band += kBand) {
      if (band > 0 && mine >= band && mine < n) updateBand(*this, band, true);
      if (mine == band) {
        const int row = laneIndex() % kBand;
        Real<T> diagonal = 1;
        const int place =
            factorRows<kBand>(&(*this)(band, band), kPitch, n - band, row, laneIndex() < kBand, diagonal);
        if (laneIndex() < kBand) (*this)(band + row, S) = fromReal<T>(diagonal);
        if (laneIndex() == 0 && place) onFailure(band + place);
      }
      __syncthreads();
      if (mine > band && mine < n) substituteBand(*this, band, n, true);
      __syncthreads();
    }
  }
};
