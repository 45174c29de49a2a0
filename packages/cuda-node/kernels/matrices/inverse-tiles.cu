// A large inverse in one launch, by the method of cholesky-inverse.cu. Blocks draw the tiles of Z, and then
// those of Z Zᴴ, which fill the device while the last of Z's wait for each other.
#include "dataflow.cuh"
#include "tile.cuh"

// @arguments
template <class T>
struct TiledInverseArguments {
  Index batch, n;
  // So many of a strip's tiles are drawn together: a power of two.
  Index span;
  // Zᵀ goes a column at a time, so that the strips share the triangle's rows. Otherwise it goes a diagonal at
  // a time, which starts every strip's chain at once.
  bool byColumns;
  Dataflow flow;
  const int* places;
  // The reversed Lᴴ, and the reversed result, which may share its memory.
  View<T> triangle, out;
  // Zᵀ, from the diagonal tiles on, in rows of `pitch`.
  T* workspace;
  Index pitch;
};

template <int S, class T>
struct TiledInverse {
  const TiledInverseArguments<T>& args;
  const int n = args.n, tiles = divideUp(n, S);

  DEVICE int extent(int tile) const { return least(n - tile * S, S); }
  DEVICE View<T> zTransposed(Index matrix, int strip, int column) const {
    __builtin_assume(args.pitch > 1);
    return View<T>{args.workspace, n * args.pitch, args.pitch, 1, false}.at(matrix, strip * S, column * S);
  }

  // A strip's progress is the column after its last tile.
  DEVICE void solve(Index matrix, int strip, int column) const {
    const Index counter = matrix * tiles + strip;
    const int rows = extent(strip), columns = extent(column);
    TileProduct<T, S> product;
    if (column == strip) product.forEach([](int r, int c, T& sum) { sum = fromReal<T>(r == c ? -1 : 0); });
    for (int done = strip; done < column;) {
      const int ready = args.flow.await(counter, counter, done + 1);
      product.add({zTransposed(matrix, strip, 0), rows}, {args.triangle.at(matrix, column * S, 0), columns},
                  done * S, ready * S, false);
      done = ready;
    }
    // The identity's rows are 0 up to the diagonal, and so is their solution.
    const int first = column == strip ? warpIndex() * kBand : 0;
    solutionOf(product, args.triangle.at(matrix, column * S, column * S), rows, columns, first)
        .store(zTransposed(matrix, strip, column), rows, columns, S, [](T value, int, int) { return value; });
    args.flow.publish(counter, column + 1);
  }

  // It waits for every task that reads the triangle's tile where it writes.
  DEVICE void multiply(Index matrix, int row, int column) const {
    const bool hasFailed = args.places[matrix];
    const int rows = extent(row), columns = extent(column);
    TileProduct<T, S> product;
    // Along diagonals the first strips come last, so the others are summed meanwhile, half at a time.
    for (int end = column + 1, begin; end > 0; end = begin) {
      begin = args.byColumns ? 0 : end / 2;
      args.flow.awaitAll(matrix * tiles + begin, end - begin, row + 1);
      product.add({zTransposed(matrix, 0, row).transposed(), rows},
                  {zTransposed(matrix, 0, column).transposed().conjugated(), columns}, begin * S,
                  least(end * S, n), row == column);
    }
    storeTile(resultOf(product), args.out.at(matrix, 0, 0), row * S, column * S, rows, columns, true,
              [&](T sum, int, int) { return hasFailed ? allNaN<T>() : sum; });
  }

  // Across the batch, a few columns or diagonals at a time. Gives the number of tasks, and leaves the
  // block's next in `task`.
  DEVICE Index solveAll(Index& task) const {
    const int span = args.span;
    Index first = 0;
    for (int start = 0; start < tiles; start += span) {
      const int strips = args.byColumns ? least(start + span, tiles) : tiles - start;
      const Index count = args.batch * strips * span;
      for (; task < first + count; task = args.flow.draw()) {
        const Index place = (task - first) >> log2Exact(span), matrix = place / strips;
        const int strip = place - matrix * strips;
        const int column = start + (int(task - first) & (span - 1)) + (args.byColumns ? 0 : strip);
        const bool exists = column >= strip && column < tiles;
        exists ? solve(matrix, strip, column) : __syncthreads();
      }
      first += count;
    }
    return first;
  }

  DEVICE static int tilesAbove(int row) { return row * (row + 1) / 2; }

  // A few rows of tiles at a time, in the order that Z is finished, and of those the deepest tiles first.
  DEVICE void multiplyAll(Index task, Index first) const {
    // So many rows outlast their deepest tile, and leave the device no idle end.
    constexpr int kRows = 16;
    for (const int count = tilesAbove(tiles); task - first < args.batch * count; task = args.flow.draw()) {
      const Index matrix = (task - first) / count;
      int place = task - first - matrix * count, end = (tiles - 1) % kRows + 1;
      while (place >= tilesAbove(end)) end += kRows;
      const int top = greatest(end - kRows, 0);
      place -= tilesAbove(top);
      int column = end - 1;
      for (; place >= end - greatest(column, top); column--) place -= end - greatest(column, top);
      multiply(matrix, end - 1 - place, column);
      __syncthreads();
    }
  }
};

template <int S, class T>
DEVICE void choleskyInverseTiled(const TiledInverseArguments<T>& args) {
  const TiledInverse<S, T> inverse{args};
  Index task = args.flow.draw();
  const Index solves = inverse.solveAll(task);
  inverse.multiplyAll(task, solves);
}

// @kernels TiledInverseArguments: choleskyInverseTiled
#define TILED_INVERSE(S, dtype, T) TILE_KERNEL(choleskyInverseTiled, S, dtype, T, TiledInverseArguments)
FOR_TILE_SIZES(TILED_INVERSE)
