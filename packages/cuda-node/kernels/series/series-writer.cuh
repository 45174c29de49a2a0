// Stores a series' results, scaled, in the data's dtype.
#pragma once

#include "../common/real.cuh"

struct SeriesWriter {
  const bool& isFloat;
  // A scale of 0 gives 0, whatever the value.
  double scale;

  DEVICE static double asCovariance(int i, int j, double value) { return i == j && value < 0 ? 0 : value; }

  DEVICE void put(void* to, Index at, double value) const {
    value = timesUnlessZero(scale, value);
    isFloat ? void(static_cast<float*>(to)[at] = value) : void(static_cast<double*>(to)[at] = value);
  }
  DEVICE void putSymmetric(void* to, Index item, int n, int i, int j, double value) const {
    put(to, item * n * n + (i * n + j), value), put(to, item * n * n + (j * n + i), value);
  }

  // A thread's whole item. Its neighbours' lie far off, so each store costs a sector, however narrow it is.
  template <int Size, class ValueAt>
  DEVICE void putWhole(void* to, Index item, ValueAt valueAt) const {
    isFloat ? putRuns<Size>(static_cast<float*>(to) + item * Size, valueAt)
            : putRuns<Size>(static_cast<double*>(to) + item * Size, valueAt);
  }

  template <int Size, class T, class ValueAt>
  DEVICE void putRuns(T* to, ValueAt valueAt) const {
    constexpr int W = Size % 2 ? 1 : Size % 4 || sizeof(T) == 8 ? 2 : 4;
    const bool isAligned = reinterpret_cast<Index>(to) % sizeof(Run<T, W>) == 0;
#pragma unroll
    for (int first = 0; first < Size; first += W) {
      Run<T, W> run;
#pragma unroll
      for (int i = 0; i < W; i++) run.at[i] = timesUnlessZero(scale, valueAt(first + i));
      if (W == 1 || isAligned) *reinterpret_cast<Run<T, W>*>(to + first) = run;
#pragma unroll
      for (int i = 0; i < W; i++) {
        if (W > 1 && !isAligned) static_cast<volatile T*>(to)[first + i] = run.at[i];
      }
    }
  }
};
