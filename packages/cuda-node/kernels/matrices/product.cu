// Products with a triangle or of complex numbers, in the tiles of the Cholesky family. The others are in
// product-*.cu.
#include "product/tasks.cuh"
#include "tile.cuh"

// out[m][n] = Σ left[m][k] · right[n][k], so `right` and its triangle are those of the plan, transposed.
// @arguments
template <class T>
struct ProductArguments {
  Index batch, rows, columns, depth;
  View<T> left, right, out;
  Triangle leftTriangle, rightTriangle, needed;
  bool accumulate;
  // The product is Hermitian: its lower triangle is computed, and mirrored.
  bool mirrors;
  // A deep product is cut into this many of `partDepth`, each with a batch of its own in `out`.
  Index parts, partDepth;
};

// A block a tile.
template <int S, class T>
DEVICE void productTiled(const ProductArguments<T>& args) {
  const Tile<T, S> tile{dynamicShared<T>()};
  const Index across = divideUp<Index>(args.columns, S), tiles = divideUp<Index>(args.rows, S) * across;
  const Index task = blockIdx.x, outMatrix = task / tiles;
  const Index part = outMatrix / args.batch, matrix = outMatrix - part * args.batch;
  // The deepest tiles of a triangular product start first.
  const Index index =
      args.leftTriangle == Triangle::kLower ? (outMatrix + 1) * tiles - 1 - task : task - outMatrix * tiles;
  const Index row = index / across * S, column = index % across * S;
  if (!isInTriangle(args.needed, row, column)) return;
  const int rows = clampCount(args.rows - row, S), columns = clampCount(args.columns - column, S);
  Index begin = part * args.partDepth, end = least(args.depth, begin + args.partDepth);
  narrowDepth(args.leftTriangle, row, row + S - 1, begin, end);
  narrowDepth(args.rightTriangle, column, column + S - 1, begin, end);

  const View<T> out = args.out.at(outMatrix, row, column);
  TileProduct<T, S> product;
  if (args.accumulate) product.startFrom(out, rows, columns, false, 1);
  product.add({args.left.at(matrix, row, begin), rows, args.leftTriangle, int(row - begin)},
              {args.right.at(matrix, column, begin), columns, args.rightTriangle, int(column - begin)}, 0,
              int(end - begin), args.needed == Triangle::kLower && row == column);
  tile.assign(product, 1);
  __syncthreads();
  if (args.mirrors && row == column) {
    tile.store(out, rows, columns, [&](T, int r, int c) {
      const T lower = tile(greatest(r, c), least(r, c));
      // An imaginary part that is NaN marks a failed matrix, and stays.
      return kIsComplex<T> && r == c ? lower * Real<T>(0.5) + conjugate(lower) * Real<T>(0.5)
                                     : conjugate(lower, c > r);
    });
    return;
  }
  tile.store(out, rows, columns, [](T value, int, int) { return value; });
  if (args.mirrors)
    tile.store(args.out.at(outMatrix, column, row).transposed().conjugated(), rows, columns,
               [](T value, int, int) { return value; });
}

// @kernels ProductArguments: productTiled
#define TILED_PRODUCT(S, dtype, T)                                                             \
  KERNEL(productTiled##S##_##dtype, 2 * S, sizeof(T) == 16 ? 4 : 256 / S, ProductArguments<T>, \
         productTiled<S>)
FOR_TILE_SIZES(TILED_PRODUCT)
