#include "../common/cells.cuh"
#include "../common/element.cuh"

// @arguments
struct BlendFactors {
  double direct, mirrored;
};

// @arguments
template <class T>
struct BlendArguments {
  Index batch, n;
  const int* info;
  const T* input;
  T* out;
  BlendFactors lower, diagonal, upper;
};

template <class T>
DEVICE void blend(const BlendArguments<T>& args) {
  fillCells(args.out, args.batch, args.n, args.n, [&](Index matrix, Index row, Index column) {
    const Real<T> direct = column < row   ? args.lower.direct
                           : column > row ? args.upper.direct
                                          : args.diagonal.direct;
    const Real<T> mirrored = column < row   ? args.lower.mirrored
                             : column > row ? args.upper.mirrored
                                            : args.diagonal.mirrored;
    const T* input = args.input + matrix * args.n * args.n;
    const T first = direct == 0 ? T{} : input[row * args.n + column],
            second = mirrored == 0 ? T{} : input[column * args.n + row];
    return args.info && args.info[matrix] ? allNaN<T>() : first * direct + conjugate(second) * mirrored;
  });
}

// @kernels BlendArguments: blend
#define BLEND(dtype, T) KERNEL(blend_##dtype, 256, 4, BlendArguments<T>, blend)
FOR_MATRIX_DTYPES(BLEND)
