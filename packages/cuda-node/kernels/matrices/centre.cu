#include "../common/cells.cuh"

// An axis of the points, with each tensor's stride along it.
// @arguments
struct CentreAxis {
  Index size, x, mean, weight, out;
};

// `columns` is the axis along which `out` is contiguous. `mean` may be null, and so may both of `weight` and
// `weighted`.
// @arguments
template <class T>
struct CentreArguments {
  CentreAxis sets, rows, columns;
  const T* x;
  const T* mean;
  const T* weight;
  T* out;
  T* weighted;
};

template <class T>
DEVICE void centre(const CentreArguments<T>& args) {
  struct Cell {
    T centred, weight;
  };
  const auto offset = [&](Index CentreAxis::* stride, Index set, Index row, Index column) {
    return set * args.sets.*stride + row * args.rows.*stride + column * args.columns.*stride;
  };
  const auto load = [&](Index set, Index row, Index column) {
    const T mean = args.mean ? args.mean[offset(&CentreAxis::mean, set, row, column)] : T(0);
    const T weight = args.weight ? args.weight[offset(&CentreAxis::weight, set, row, column)] : T(1);
    return Cell{args.x[offset(&CentreAxis::x, set, row, column)] - mean, weight};
  };
  visitCells(args.sets.size, args.rows.size, args.columns.size, load,
             [&](Index set, Index row, Index column, Cell cell) {
               const Index at = offset(&CentreAxis::out, set, row, column);
               const T centred = cell.weight == 0 ? T(0) : cell.centred;
               args.out[at] = centred;
               if (args.weighted) args.weighted[at] = centred * cell.weight;
             });
}

// @kernels CentreArguments: centre
KERNEL(centre_float32, 256, 4, CentreArguments<float>, centre)
KERNEL(centre_float64, 256, 4, CentreArguments<double>, centre)
