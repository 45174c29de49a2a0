#include "../common/loop.h"
#include "../common/transpose.h"
#include "number.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct BlendFactors {
  double direct, mirrored;
};

// @arguments
struct Blend {
  Dtype dtype;
  Index batch, n;
  BlendFactors lower, diagonal, upper;
  const int32_t* info;
  const void* input;
  void* out;

  bool has_mirrored() const { return lower.mirrored != 0 || diagonal.mirrored != 0 || upper.mirrored != 0; }
};

namespace {

constexpr Index kSide = 32;

// Blends a square of up to `kSide`. `mirror` is the square across the diagonal, and `shift` its left less its
// top.
template <class F, class T = typename F::Real>
void blend_square(const Blend& plan, T* out, const T* direct, const T* mirror, Index rows, Index columns,
                  Index shift) {
  constexpr Index kParts = F::kParts, kStride = kSide * kParts;
  const Index stride = plan.n * kParts;
  alignas(kCacheLine) T adjoint[kSide * kStride];
  if (plan.has_mirrored() && !F::kIsComplex) transpose_copy(adjoint, kStride, mirror, stride, columns, rows);
  for (Index c = 0; plan.has_mirrored() && F::kIsComplex && c < columns; c++) {
    for (Index r = 0; r < rows; r++) {
      adjoint[r * kStride + 2 * c] = mirror[c * stride + 2 * r];
      adjoint[r * kStride + 2 * c + 1] = -mirror[c * stride + 2 * r + 1];
    }
  }

  Vec<T> lane_columns;
  for (int lane = 0; lane < kLanes<T>; lane++) lane_columns[lane] = lane / kParts;
  const auto factors = [&](double BlendFactors::* which) LOGLIK_LAMBDA {
    return [lower = splat(T(plan.lower.*which)), diagonal = splat(T(plan.diagonal.*which)),
            upper = splat(T(plan.upper.*which))](Vec<T> offset) LOGLIK_LAMBDA {
      return offset < T(0) ? lower : offset > T(0) ? upper : diagonal;
    };
  };
  const auto direct_factor = factors(&BlendFactors::direct),
             mirrored_factor = factors(&BlendFactors::mirrored);
  for (Index r = 0; r < rows; r++) {
    for_vectors<T>(columns * kParts, [&](auto at) LOGLIK_LAMBDA {
      const Vec<T> offset = lane_columns + T(int(shift + at.index / kParts - r));
      at.put(out + r * stride, times(direct_factor(offset), at.get(direct + r * stride)) +
                                   times(mirrored_factor(offset), at.get(adjoint + r * kStride)));
    });
  }
}

template <class F, class T = typename F::Real>
void run_blend(const Context& context, const Blend& plan) {
  const Index n = plan.n, strips = divide_up(n, kSide);
  context.for_ranges(context.schedule(plan.batch * strips, 1.0 * plan.batch * n * n), [&](Index begin,
                                                                                          Index end, int) {
    Index matrix = begin / strips, top = begin % strips * kSide;
    for (Index unit = begin; unit < end; unit++) {
      const auto at = [&](Index row, Index column) { return ((matrix * n + row) * n + column) * F::kParts; };
      const T* input = static_cast<const T*>(plan.input);
      T* out = static_cast<T*>(plan.out);
      const Index rows = min(kSide, n - top);
      if (plan.info && plan.info[matrix]) {
        fill(out + at(top, 0), rows * n * F::kParts, kNaN<T>);
      } else {
        for (Index left = 0; left < n; left += kSide) {
          blend_square<F>(plan, out + at(top, left), input + at(top, left), input + at(left, top), rows,
                          min(kSide, n - left), left - top);
        }
      }
      if ((top += kSide) >= n) top = 0, matrix++;
    }
  });
}

}  // namespace

// @kernels Blend: blend
void blend(Context& context, const Blend& plan) {
  with_field(plan.dtype, [&](auto field) { run_blend<decltype(field)>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
