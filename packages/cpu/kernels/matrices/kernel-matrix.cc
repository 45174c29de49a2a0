#include "kernel-tree.h"
#include "views.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct KernelMatrix {
  Dtype dtype;
  Index batch, rows, columns, features;
  VectorView a, b;
  KernelTree kernel;
  void* out;
};

namespace {

// The cache lines that a panel leaves half written are still near when the next one fills them.
constexpr Index kStripRows = 64;

template <class T>
void run_kernel_matrix(Context& context, const KernelMatrix& plan) {
  using Tiles = KernelTiles<T>;
  constexpr Index kWidth = Tiles::P::kWidth;
  const Index rows = plan.rows, columns = plan.columns, features = plan.features;
  const Index strips = divide_up(rows, kStripRows), panels = divide_up(columns, kWidth);
  const double entries = double(plan.batch) * round_up(rows, 4) * panels * kWidth;
  const Schedule schedule =
      context.schedule(plan.batch * strips * panels, entries * Tiles::nanoseconds(plan.kernel, features));
  const double bytes = Tiles::bytes(plan.kernel, features);
  char* workspace = context.workspace<char>(bytes * schedule.workers);
  if (!workspace) return;
  context.for_ranges(schedule, [&](Index begin, Index end, int worker) {
    const Tiles tiles(plan.kernel, features, workspace + size_t(bytes) * worker);
    for (Index unit = begin; unit < end; unit++) {
      const Index set = unit / panels / strips, top = unit / panels % strips * kStripRows;
      const Index left = unit % panels * kWidth, width = min(kWidth, columns - left);
      tiles.set_columns(plan.b.of<T>(set) + left * features, width);
      tiles.evaluate(plan.a.of<T>(set) + top * features, min(kStripRows, rows - top),
                     static_cast<T*>(plan.out) + (set * rows + top) * columns + left, columns, width);
    }
  });
}

}  // namespace

// @kernels KernelMatrix: kernel_matrix
void kernel_matrix(Context& context, const KernelMatrix& plan) {
  with_compute_type(plan.dtype, [&](auto zero) { run_kernel_matrix<decltype(zero)>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
