#include "matrix/tile.cuh"

// out[m][n] = Σ left[m][k] · right[n][k]. Each `side` is 0 for a full matrix, -1 for a lower triangle, 1 for
// an upper.
template <class T>
struct Matmul {
  Index batch, rows, columns, depth;
  View<T> left, right, out;
  Index leftSide, rightSide, neededSide;
  Index accumulates;
  // The product is Hermitian: its lower triangle is computed, and mirrored.
  Index mirrors;
  // A deep product is cut into this many of `splitDepth`, each with a matrix of its own in `out`.
  Index splits, splitDepth;
};

// The values of k at which rows from `first` to `last` can be other than 0.
DEVICE void narrowDepth(Index side, Index first, Index last, Index& begin, Index& end) {
  if (side > 0) begin = greatest(begin, first);
  if (side < 0) end = least(end, last + 1);
}

// A block a tile.
template <int S, class T>
DEVICE void matmulTiled(const Matmul<T>& p) {
  const Tile<T, S> tile{dynamicShared<T>()};
  const Index across = divideUp<Index>(p.columns, S), tiles = divideUp<Index>(p.rows, S) * across;
  const Index task = blockIdx.x, part = task / tiles, matrix = part / p.splits;
  // The deepest tiles of a triangular product start first.
  const Index index = p.leftSide < 0 ? (part + 1) * tiles - 1 - task : task - part * tiles;
  const Index row = index / across * S, column = index % across * S;
  if (p.neededSide * (column - row) < 0) return;
  const int rows = clampCount(p.rows - row, S), columns = clampCount(p.columns - column, S);
  Index begin = (part - matrix * p.splits) * p.splitDepth, end = least(p.depth, begin + p.splitDepth);
  narrowDepth(p.leftSide, row, row + S - 1, begin, end);
  narrowDepth(p.rightSide, column, column + S - 1, begin, end);

  const View<T> out = p.out.at(part, row, column);
  TileProduct<T, S> product;
  if (p.accumulates) product.startFrom(out, rows, columns, false, 1);
  product.add({p.left.at(matrix, row, begin), rows, int(p.leftSide), int(row - begin)},
              {p.right.at(matrix, column, begin), columns, int(p.rightSide), int(column - begin)}, 0,
              int(end - begin), p.neededSide < 0 && row == column);
  tile.assign(product, 1);
  __syncthreads();
  if (p.mirrors && row == column) {
    tile.store(out, rows, columns, [&](T, int r, int c) {
      const T lower = tile(greatest(r, c), least(r, c));
      // An imaginary part that is NaN marks a failed matrix, and stays.
      return kIsComplex<T> && r == c ? lower * Real<T>(0.5) + conjugate(lower) * Real<T>(0.5)
                                     : conjugate(lower, c > r);
    });
    return;
  }
  tile.store(out, rows, columns, [](T value, int, int) { return value; });
  if (p.mirrors)
    tile.store(p.out.at(part, column, row).transposed().conjugated(), rows, columns,
               [](T value, int, int) { return value; });
}

// Products too small to fill a tile: a thread an element, with the operands shared through L1.
template <class T>
DEVICE void matmulDirect(const Matmul<T>& p) {
  const int columns = p.columns, size = p.rows * columns;
  for (Index task = gridThread(); task < p.batch * p.splits * size; task += gridThreads()) {
    const Index part = task / size, matrix = part / p.splits;
    const int index = task - part * size, row = index / columns, column = index - row * columns;
    Index begin = (part - matrix * p.splits) * p.splitDepth, end = least(p.depth, begin + p.splitDepth);
    narrowDepth(p.leftSide, row, row, begin, end);
    narrowDepth(p.rightSide, column, column, begin, end);
    const View<T> left = p.left.at(matrix, row, 0), right = p.right.at(matrix, column, 0),
                  out = p.out.at(part, row, column);
    T sum = {};
#pragma unroll 4
    for (Index k = begin; k < end; k++) addProduct(sum, left.load(0, k), right.load(0, k));
    out.store(0, 0, p.accumulates && p.neededSide * (column - row) >= 0 ? out.load(0, 0) + sum : sum);
  }
}

#define DIRECT_MATMUL(dtype, T) KERNEL(matmulDirect_##dtype, 256, 4, Matmul<T>, matmulDirect)
FOR_MATRIX_DTYPES(DIRECT_MATMUL)

#define TILED_MATMUL(S, dtype, T) \
  KERNEL(matmulTiled##S##_##dtype, 2 * S, sizeof(T) == 16 ? 4 : 256 / S, Matmul<T>, matmulTiled<S>)
FOR_TILE_SIZES(TILED_MATMUL)
