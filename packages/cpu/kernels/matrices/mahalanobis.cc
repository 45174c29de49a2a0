// A panel of points is centred, solved and squared while it is in the first-level cache.
#include "blocked.h"
#include "views.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct Mahalanobis {
  PointSets points;
  bool is_upper, shares_factor;
  void *factor, *out;
};

namespace {

// Each point is a column of `panel`.
template <class F, class T = typename F::Real>
void measure_points(const PackedFactor<F>& factor, const Panels<F>& panel, const T* x, const T* mean,
                    T* out) {
  using P = Panels<F>;
  const Index n = panel.rows, count = panel.columns;
  panel.pack({reinterpret_cast<typename F::Scalar*>(const_cast<T*>(x)), 1, n});
  for (Index i = 0; i < n; i++) {
    LOGLIK_UNROLL
    for (int v = 0; v < P::kVectors; v++) {
      prefetch(uintptr_t(x + (n + i) * P::kWidth + v * F::kWidth));
      if (mean) panel.data[i].packs[v].part[0] -= mean[i];
    }
  }
  factor.solve_squares(panel, {0, factor.u.count()}, {0, 1});
  Vec<T> sums[P::kVectors] = {};
  for (Index i = 0; i < n; i++) {
    LOGLIK_UNROLL
    for (int v = 0; v < P::kVectors; v++) {
      const Vec<T> whitened = panel.data[i].packs[v].part[0];
      sums[v] = fma(whitened, whitened, sums[v]);
    }
  }
  copy(out, reinterpret_cast<const T*>(sums), count);
}

template <class F, class T = typename F::Real>
void run_mahalanobis(Context& context, const Mahalanobis& plan) {
  using P = Panels<F>;
  const PointSets& points = plan.points;
  const Index rows = points.rows, n = points.n, panels = P::count_for(rows);
  const double nanoseconds = double(points.batch) * rows * (1 + n * (0.3 + 0.5 * n * F::kNanoseconds));
  Schedule schedule = context.schedule(points.batch * panels, nanoseconds);
  // Each task packs the factors that it meets.
  schedule.tasks = min<Index>(schedule.tasks, schedule.workers == 1 ? 1 : 4 * schedule.workers);
  const size_t factor_bytes = PackedFactor<F>::bytes(n), bytes = factor_bytes + P::bytes(n, P::kWidth);
  char* workspace = context.workspace<char>(double(bytes) * schedule.workers);
  if (!workspace) return;
  context.for_ranges(schedule, [&](Index begin, Index end, int worker) {
    char* memory = workspace + bytes * worker;
    // Tiles run past the last row, and what they find there could be slow to multiply.
    __builtin_memset(memory, 0, bytes);
    const PackedFactor<F> factor(memory, n);
    bool has_failed = false;
    for (Index unit = begin, set = begin / panels, first = begin % panels * P::kWidth; unit < end; unit++) {
      if (unit == begin || (first == 0 && !plan.shares_factor)) {
        const View<typename F::Scalar> stored{
            static_cast<typename F::Scalar*>(plan.factor) + (plan.shares_factor ? 0 : set * n * n), n};
        has_failed = factor.load(context, plan.is_upper ? stored : stored.transposed(), 1) != 0;
      }
      const P panel(memory + factor_bytes, n, min(P::kWidth, rows - first));
      T* out = static_cast<T*>(plan.out) + set * rows + first;
      has_failed
          ? fill(out, panel.columns, kNaN<T>)
          : measure_points(factor, panel, points.x.of<T>(set) + first * n, points.mean.of<T>(set), out);
      if ((first += P::kWidth) >= rows) first = 0, set++;
    }
  });
}

}  // namespace

// @kernels Mahalanobis: mahalanobis
void mahalanobis(Context& context, const Mahalanobis& plan) {
  with_compute_type(plan.points.dtype,
                    [&](auto zero) { run_mahalanobis<Field<decltype(zero), 1>>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
