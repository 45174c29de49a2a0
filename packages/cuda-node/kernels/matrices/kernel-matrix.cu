#include "point-pairs.cuh"

// @arguments
template <class T>
struct PointSource {
  // [sets, count, features].
  const T* points;
  Index sets, setStride;
  PointBlocks<T> out;
};

// @arguments
template <class T>
struct TransposePointsArguments {
  Index features;
  PointSource<T> rows, columns;
};

// A thread takes up to 8 features of a point.
template <class T>
DEVICE void transposeSets(const PointSource<T>& source, Index features) {
  const PointBlocks<T>& out = source.out;
  const Index groups = divideUp<Index>(features, 8), padded = (out.count + kBlockPoints - 1) & -kBlockPoints;
  for (Index task = gridThread(); task < source.sets * groups * padded; task += gridThreads()) {
    const Index line = task / padded, point = task - line * padded;
    const Index set = line / groups, first = (line - set * groups) * 8;
    const T* from = source.points + set * source.setStride + least(point, out.count - 1) * features + first;
    T* to = out.at(set, point) + first * kBlockPoints;
    T held[8];
#pragma unroll
    for (int i = 0; i < 8; i++) held[i] = first + i < features ? from[i] : 0;
#pragma unroll
    for (int i = 0; i < 8; i++) {
      if (first + i < features) to[i * kBlockPoints] = held[i];
    }
  }
}

template <class T>
DEVICE void transposePoints(const TransposePointsArguments<T>& args) {
  transposeSets(args.rows, args.features), transposeSets(args.columns, args.features);
}

// @arguments
template <class T>
struct KernelMatrixArguments {
  PointPairs<T> pairs;
  Index run;
  // Added to the diagonal, or null.
  const T* noise;
  bool isNoisePerPoint;
  T* out;
};

template <class T>
DEVICE void kernelMatrix(const KernelMatrixArguments<T>& args) {
  using Pair = std::conditional_t<sizeof(T) == 8, double2, float2>;
  const Index rows = args.pairs.rows.count, columns = args.pairs.columns.count;
  const bool storesPairs = columns % 2 == 0 && reinterpret_cast<Index>(args.out) % sizeof(Pair) == 0;
  forEachTile(args.pairs, args.run, [&](const Tile<T>& tile) {
    typename KernelCells<T>::Cells nodes[KernelCells<T>::kMostNodes];
    auto values = tile.cells().evaluateTree(nodes);
    if (!tile.has(0)) return;
    const Index line = tile.matrix * rows + tile.row;
    if (args.noise && tile.row == tile.column) {
      values.at[0] += args.noise[args.isNoisePerPoint ? line : 0];
      if (tile.has(3)) values.at[3] += args.noise[args.isNoisePerPoint ? line + 1 : 0];
    }
    T* to = args.out + line * columns + tile.column;
#pragma unroll
    for (int i = 0; i < 4 && tile.has(i); i += 2, to += columns) {
      if (storesPairs) {
        __stwb(reinterpret_cast<Pair*>(to), {values.at[i], values.at[i + 1]});
      } else {
        to[0] = values.at[i];
        if (tile.has(1)) to[1] = values.at[i + 1];
      }
    }
  });
}

// @kernels TransposePointsArguments: transposePoints
// @kernels KernelMatrixArguments: kernelMatrix
#define KERNEL_MATRIX(dtype, T)                                                         \
  KERNEL(transposePoints_##dtype, 128, 8, TransposePointsArguments<T>, transposePoints) \
  KERNEL(kernelMatrix_##dtype, 128, 5, KernelMatrixArguments<T>, kernelMatrix)
KERNEL_MATRIX(float32, float)
KERNEL_MATRIX(float64, double)
