#include "matrix/cells.cuh"

template <class T>
struct Blend {
  Index batch, n;
  const int* info;
  const T* input;
  T* out;
  struct {
    double own, mirrored;
  } lower, diagonal, upper;
};

template <class T>
DEVICE void blend(const Blend<T>& p) {
  fillCells(p.out, p.batch, p.n, p.n, [&](Index matrix, Index row, Index column) {
    const Real<T> own = column < row ? p.lower.own : column > row ? p.upper.own : p.diagonal.own;
    const Real<T> mirrored = column < row   ? p.lower.mirrored
                             : column > row ? p.upper.mirrored
                                            : p.diagonal.mirrored;
    const T* input = p.input + matrix * p.n * p.n;
    const T first = own == 0 ? T{} : input[row * p.n + column],
            second = mirrored == 0 ? T{} : input[column * p.n + row];
    return p.info && p.info[matrix] ? poison<T>() : first * own + conjugate(second) * mirrored;
  });
}

#define BLEND(dtype, T) KERNEL(blend_##dtype, 256, 4, Blend<T>, blend)
FOR_MATRIX_DTYPES(BLEND)
