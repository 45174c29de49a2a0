// Products with a triangle or of complex numbers, in the tiles of the Cholesky family. The others are in
// product-*.cu.
#include "product/tasks.cuh"
#include "tile.cuh"

// @arguments
template <class T>
struct ProductArguments {
  ProductSizes sizes;
  View<T> left, right, out;
  // Those of the plan, with `right`'s transposed.
  Triangle leftTriangle, rightTriangle, needed;
  bool accumulate;
  // The product is Hermitian: its lower triangle is computed, and mirrored.
  bool mirrors;
  double scale;
};

// A block a tile.
template <int S, class T>
DEVICE void productTiled(const ProductArguments<T>& args) {
  // The deepest tiles of a triangular product start first.
  const unsigned index = args.leftTriangle == Triangle::kLower ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  auto [matrix, outMatrix, row, column, begin, end] = findTask(args.sizes, index, S, S);
  if (!isInTriangle(args.needed, row, column)) return;
  const int rows = clampCount(args.sizes.rows - row, S), columns = clampCount(args.sizes.columns - column, S);
  narrowDepth(args.leftTriangle, row, row + S - 1, begin, end);
  narrowDepth(args.rightTriangle, column, column + S - 1, begin, end);

  const View<T> out = args.out.at(outMatrix, 0, 0);
  TileProduct<T, S> product;
  if (args.accumulate) product.startFrom(out.at(0, row, column), rows, columns, false, 1);
  product.add({args.left.at(matrix, row, begin), rows, args.leftTriangle, int(row - begin)},
              {args.right.at(matrix, column, begin), columns, args.rightTriangle, int(column - begin)}, 0,
              int(end - begin), args.needed == Triangle::kLower && row == column);
  storeTile(resultOf(product), out, row, column, rows, columns, args.mirrors,
            [&](T sum, int, int) { return sum * Real<T>(args.scale); });
}

// @kernels ProductArguments: productTiled
#define TILED_PRODUCT(S, dtype, T) TILE_KERNEL(productTiled, S, dtype, T, ProductArguments)
FOR_TILE_SIZES(TILED_PRODUCT)
