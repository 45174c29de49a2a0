// What every product kernel shares: the sizes, the order of the tiles, and how a sum becomes a result.
#pragma once

#include "../../common/real.cuh"
#include "../view.cuh"

// out[m][n] = Σ left[m][k] · right[n][k], so `right` is that of the plan, transposed.
// @arguments
struct ProductSizes {
  Index batch, rows, columns, depth;
  // A deep product is cut into this many of `partDepth`, each with a batch of its own in `out`.
  Index parts, partDepth;
};

struct ProductTask {
  Index matrix, outMatrix, row, column;
  // The values of k.
  Index begin, end;
};

// Tiles that run together cover a patch of the result, so that L2 serves most of their operands.
DEVICE ProductTask findTask(const ProductSizes& sizes, unsigned task, int tileRows, int tileColumns) {
  constexpr unsigned kPatchRows = 8;
  const unsigned down = divideUp<Index>(sizes.rows, tileRows),
                 across = divideUp<Index>(sizes.columns, tileColumns);
  const unsigned outMatrix = task / (down * across), tile = task - outMatrix * down * across;
  const unsigned part = outMatrix / unsigned(sizes.batch);
  const unsigned top = tile / across / kPatchRows * kPatchRows, inBand = tile - top * across;
  const unsigned height = least(kPatchRows, down - top), column = inBand / height;
  const Index begin = part * sizes.partDepth;
  return {outMatrix - part * sizes.batch, outMatrix, Index(top + inBand - column * height) * tileRows,
          Index(column) * tileColumns,    begin,     least(sizes.depth, begin + sizes.partDepth)};
}

// The values of k at which rows from `first` to `last` can be other than 0.
DEVICE void narrowDepth(Triangle triangle, Index first, Index last, Index& begin, Index& end) {
  if (triangle == Triangle::kUpper) begin = greatest(begin, first);
  if (triangle == Triangle::kLower) end = least(end, last + 1);
}

template <class T>
using SumOf = decltype(widen(T{}));

// Where the sums of operands of type T go.
// @arguments
template <class T>
struct ProductOut {
  void* data;
  Index batchStride, rowStride, columnStride;
  // These two are for 16-bit operands. Unless it narrows, `data` holds float32.
  const float* scale;
  bool narrows;
  bool accumulate;

  DEVICE Index offset(Index matrix, Index row, Index column) const {
    return matrix * batchStride + row * rowStride + column * columnStride;
  }
  DEVICE float factor() const { return sizeof(T) == 2 && scale ? *scale : 1; }

  DEVICE void store(Index at, SumOf<T> sum) const {
    if constexpr (sizeof(T) == 2) {
      sum *= factor();
      if (narrows) {
        static_cast<T*>(data)[at] = narrow<T>(sum);
        return;
      }
    }
    SumOf<T>* const to = static_cast<SumOf<T>*>(data) + at;
    *to = accumulate ? *to + sum : sum;
  }
};
