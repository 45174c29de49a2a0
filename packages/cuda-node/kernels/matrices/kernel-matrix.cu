#include "point-pairs.cuh"

// @arguments
template <class T>
struct KernelMatrixArguments {
  PointPairs<T> pairs;
  // Added to the diagonal, or null.
  const T* noise;
  bool isNoisePerPoint;
  T* out;
};

template <class T>
DEVICE void kernelMatrix(const KernelMatrixArguments<T>& args) {
  const PointPairs<T>& pairs = args.pairs;
  forEachTile(pairs, [&](const Tile<T>& tile) {
    typename KernelCells<T>::Cells nodes[KernelCells<T>::kMostNodes];
    const auto values = tile.cells(pairs).evaluateTree(nodes);
    KernelCells<T>::each([&](int i) {
      if (!tile.has(pairs, i)) return;
      const Index line = tile.matrix * pairs.rows + tile.row(i);
      const T noise =
          args.noise && tile.row(i) == tile.column ? args.noise[args.isNoisePerPoint ? line : 0] : 0;
      args.out[line * pairs.columns + tile.column] = values.at[i] + noise;
    });
  });
}

// @kernels KernelMatrixArguments: kernelMatrix
KERNEL(kernelMatrix_float32, 128, 5, KernelMatrixArguments<float>, kernelMatrix)
KERNEL(kernelMatrix_float64, 128, 5, KernelMatrixArguments<double>, kernelMatrix)
