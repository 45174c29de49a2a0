// A whole triangle in one block's shared memory, as 16×16 squares, band of rows after band. The block has a
// thread for each row of those bands. Entries keep the conjugation that they are stored with.
#pragma once

#include "band-product.cuh"
#include "batch.cuh"

// @arguments
template <class T>
struct PackedArguments {
  MatrixBatch batch;
  View<T> input, out;
  double jitter;
};

template <class T>
struct PackedTriangle {
  static constexpr int kPitch = paddedWidth<T>(kBand), kSquare = kBand * kPitch;
  const int n, bands, warps;

  DEVICE explicit PackedTriangle(int order) : n(order), bands(divideUp(n, kBand)), warps(blockDim.x >> 5) {}

  DEVICE T* square(int band, int column) const {
    return dynamicShared<T>() + (band * (band + 1) / 2 + column) * kSquare;
  }
  // The 16 entries of a row that lie in that column of squares. One element of padding follows them.
  DEVICE T* segment(int row, int column) const { return square(row >> 4, column) + (row & 15) * kPitch; }
  DEVICE T& diagonal(int row) const { return segment(row, row >> 4)[row & 15]; }
  // The memory after the last square.
  DEVICE T* spare() const { return square(bands, 0); }

  // A thread takes one line across the view's memory. All else in the squares becomes 0. It has then landed
  // for that thread, which is the one that took its own diagonal entry.
  DEVICE void stage(const View<T>& view) const {
    const bool alongRows = view.runsAlongRows();
    const int line = threadIdx.x, lineBand = line >> 4;
    const int first = alongRows ? line : 0, count = line >= n ? 0 : alongRows ? n - line : line + 1;
    const Index step = alongRows ? view.rowStride : view.columnStride;
    const int cellStep = alongRows ? kPitch : 1;
#pragma unroll 1
    for (int band = alongRows ? lineBand : 0; lineBand < bands && band < (alongRows ? bands : lineBand + 1);
         band++) {
      T* to = alongRows ? square(band, lineBand) + (line & 15) : segment(line, band);
      const T* from = view.at(0, alongRows ? band * kBand : line, alongRows ? line : band * kBand).data;
#pragma unroll
      for (int i = 0; i < kBand; i++, to += cellStep, from += step)
        copyAsyncOrZero(to, from, unsigned(band * kBand + i - first) < unsigned(count));
    }
    awaitCopies();
  }

  // Writes valueAt(cell, row, column) over a whole matrix. The cell is at (row, column) or at its mirror
  // image.
  template <class ValueAt>
  DEVICE void store(const View<T>& view, ValueAt valueAt) const {
    const bool alongRows = view.runsAlongRows();
    const int line = threadIdx.x, lineBand = line >> 4;
    if (line >= n) return;
    const Index step = alongRows ? view.rowStride : view.columnStride;
    T* to = view.at(0, alongRows ? 0 : line, alongRows ? line : 0).data;
#pragma unroll 1
    for (int band = 0; band < bands; band++) {
      const T* const before = segment(line, least(band, lineBand));
      const T* const after = square(greatest(band, lineBand), lineBand) + (line & 15);
      T cells[kBand];
#pragma unroll
      for (int i = 0; i < kBand; i++) cells[i] = *(band * kBand + i < line ? before + i : after + i * kPitch);
#pragma unroll
      for (int i = 0; i < kBand; i++, to += step) {
        const int other = band * kBand + i;
        if (other < n) *to = valueAt(cells[i], alongRows ? other : line, alongRows ? line : other);
      }
    }
  }
};

#define PACKED_KERNEL(name, dtype, T) KERNEL(name##_##dtype, 256, 16 / sizeof(T), PackedArguments<T>, name)
