// What the Cholesky kernels share: how a batch is divided, and what a failed matrix gets.
#pragma once

#include "../common/sum.h"
#include "number.h"

namespace loglik::LOGLIK_ISA {

// Whether a batch goes a matrix a lane. `order` is the longest side of its matrices.
template <class F>
bool suits_lanes(const Context& context, Index batch, Index order) {
  // With lanes to spare, only the smaller matrices still gain.
  const double used = double(batch) / round_up(batch, F::kWidth);
  return order <= context.thresholds().lane_order * max(0.125, used * used);
}

struct MatrixPlan {
  explicit MatrixPlan(Context& context)
      : dtype(context.choice<Dtype>()),
        batch(context.count()),
        n(context.count()),
        is_upper(context.flag()),
        info(context.pointer<int32_t>()),
        input(context.pointer()),
        out(context.pointer()),
        columns(n) {}

  template <class F>
  View<typename F::Scalar> input_of(Index matrix) const {
    return {static_cast<typename F::Scalar*>(input) + matrix * n * n, n};
  }

  template <class F>
  View<typename F::Scalar> out_of(Index matrix) const {
    return {static_cast<typename F::Scalar*>(out) + matrix * n * columns, columns};
  }

  // The algorithms know one triangle. Seen transposed, the other is that triangle of the conjugate problem.
  template <class Element>
  View<Element> as_upper(View<Element> stored) const {
    return is_upper ? stored : stored.transposed();
  }

  template <class Element>
  View<Element> as_lower(View<Element> stored) const {
    return as_upper(stored).transposed();
  }

  Triangle triangle() const { return is_upper ? Triangle::kUpper : Triangle::kLower; }

  // Calls body(matrix, workspace, workers), which returns 0 or the place of a failure. A worker takes whole
  // matrices if that keeps all busy; otherwise they share each one, and all but the first add `helper_bytes`.
  template <class F, class Body>
  void for_matrices(Context& context, double multiply_adds, double bytes, Body body,
                    double helper_bytes = 0) const {
    const double nanoseconds = multiply_adds * F::kNanoseconds + 1.0 * n * (n + columns) + 100;
    const int within = context.workers_for(nanoseconds / 8, kMaxTasks);
    Schedule schedule = context.schedule(batch, nanoseconds * batch);
    const double busy = double(batch) / divide_up(batch, schedule.workers);
    // The steps of one matrix keep about one worker busy for each hundred rows or columns.
    const bool is_shared = batch == 1 || min(0.8 * within, max(n, columns) / 100.0) > busy;
    if (is_shared) schedule.workers = 1, bytes += helper_bytes * (within - 1);
    run(context, schedule, bytes, [&](Index matrix, char* workspace, Tally& tally) {
      settle<F>(matrix, body(matrix, workspace, is_shared ? within : 1), tally);
    });
  }

  // Calls body(first, count, workspace) for a vector's worth of matrices. It returns each one's place.
  template <class F, class Body>
  void for_lanes(Context& context, double multiply_adds, Index packs, Body body) const {
    const double nanoseconds = 2 * multiply_adds * F::kNanoseconds + 0.4 * n * (n + columns) + 3;
    const Schedule schedule = context.schedule(divide_up(batch, F::kWidth), nanoseconds * batch);
    run(context, schedule, packs * sizeof(typename F::Pack),
        [&](Index group, char* workspace, Tally& tally) LOGLIK_LAMBDA {
          const Index first = group * F::kWidth, count = min(F::kWidth, batch - first);
          const auto places = body(first, count, reinterpret_cast<typename F::Pack*>(workspace));
          if (!info && !any(places != 0)) return;
          for (Index lane = 0; lane < count; lane++) settle<F>(first + lane, Index(places[lane]), tally);
        });
  }

  Dtype dtype;
  Index batch, n;
  bool is_upper;
  int32_t* info;
  void* input;
  void* out;
  // Of each output matrix.
  Index columns;

 private:
  template <class F>
  void settle(Index matrix, Index place, Tally& tally) const {
    using T = typename F::Real;
    if (info) info[matrix] = int32_t(place);
    if (place == 0) return;
    fill(reinterpret_cast<T*>(out_of<F>(matrix).data), n * columns * F::kParts, kNaN<T>);
    tally.fault(matrix * n + place - 1);
  }

  template <class Body>
  void run(Context& context, const Schedule& schedule, double bytes, Body body) const {
    // A page apart, or one worker's prefetches would take lines from the next.
    const double stride = bytes + 2 * 4096;
    char* workspace = context.workspace<char>(stride * schedule.workers);
    if (!workspace) return;
    const Totals totals =
        tally_ranges(context, schedule, [&](Index begin, Index end, int worker, Tally& tally) {
          char* const own = workspace + size_t(stride) / 4096 * 4096 * worker;
          for (Index unit = begin; unit < end; unit++) body(unit, own, tally);
        });
    if (totals.fault != kNoFault) context.fault(totals.fault / n, totals.fault % n + 1);
  }
};

}  // namespace loglik::LOGLIK_ISA
