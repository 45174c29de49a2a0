// What an op inherits if it maps the rows of one or two operands to rows of a result, with no labels and no
// loss. `mapRows` of src/ops/rows.ts launches it.
#pragma once

#include "rows.cuh"

template <class T>
struct MapRowsParameters {
  RowLayout layout;
  const T* input;
  const T* extra;
  T* out;
};

template <class T, bool HasExtra = false>
struct MapRows : RowOpDefaults<T> {
  static constexpr bool kHasExtra = HasExtra;
  struct Row {
    static constexpr int picked = -1;
    static constexpr bool isConstant = false;
    Compute<T> max, total;
  };
  const MapRowsParameters<T>& p;

  DEVICE explicit MapRows(const MapRowsParameters<T>& parameters) : p(parameters) {}
  DEVICE const T* input() const { return p.input; }
  DEVICE T* out() const { return p.out; }
  DEVICE Row begin(Index) const { return {}; }
  DEVICE void stageExtra(T* to, Index at) const {
    if constexpr (HasExtra) stagePack(to, p.extra + at);
  }
  DEVICE T loadExtra(Index at) const { return HasExtra ? p.extra[at] : T{}; }
};

#define MAP_ROWS_KERNELS(name, dtype, T, Op) ROW_KERNELS(name, dtype, T, MapRowsParameters<T>, Op<T>)
