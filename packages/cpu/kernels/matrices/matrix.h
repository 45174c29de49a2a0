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
  return order <= context.tuning().lane_order * max(0.125, used * used);
}

// `batch` inputs of `[n, n]`, and their outputs of `[n, columns]`.
// @arguments
struct MatrixBatch {
  Dtype dtype;
  Index batch, n, columns;
  bool is_upper;
  int32_t* info;
  void* input;
  void* out;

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

  // Calls body(matrix, workspace, workers), which returns 0 or a place for `record_outcome`. A worker takes
  // whole matrices if that keeps all busy; otherwise they share each one, and all but the first add
  // `helper_bytes`.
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
    run_in_workspaces(context, schedule, bytes, [&](Index matrix, char* workspace, Tally& tally) {
      record_outcome<F>(matrix, body(matrix, workspace, is_shared ? within : 1), tally);
    });
  }

  // Calls body(first, count, workspace) for a vector's worth of matrices. It returns each one's place.
  template <class F, class Body>
  void for_lanes(Context& context, double multiply_adds, Index packs, Body body) const {
    const double nanoseconds = 2 * multiply_adds * F::kNanoseconds + 0.4 * n * (n + columns) + 3;
    const Schedule schedule = context.schedule(divide_up(batch, F::kWidth), nanoseconds * batch);
    run_in_workspaces(context, schedule, packs * sizeof(typename F::Pack),
                      [&](Index group, char* workspace, Tally& tally) LOGLIK_LAMBDA {
                        const Index first = group * F::kWidth, count = min(F::kWidth, batch - first);
                        const auto places =
                            body(first, count, reinterpret_cast<typename F::Pack*>(workspace));
                        if (!info && !any(places != 0)) return;
                        for (Index lane = 0; lane < count; lane++)
                          record_outcome<F>(first + lane, Index(places[lane]), tally);
                      });
  }

  // `place` is 0, or the 1-based place of a failure, negated for a pivot that is not finite.
  template <class F>
  void record_outcome(Index matrix, Index place, Tally& tally) const {
    using T = typename F::Real;
    const Index magnitude = max(place, -place);
    if (info) info[matrix] = int32_t(magnitude);
    if (place == 0) return;
    fill(reinterpret_cast<T*>(out_of<F>(matrix).data), n * columns * F::kParts, kNaN<T>);
    // The tally keeps the least number, so the sign rides in the last bit.
    tally.fault(2 * (matrix * n + magnitude - 1) + (place < 0));
  }

  template <class Body>
  void run_in_workspaces(Context& context, const Schedule& schedule, double bytes, Body body) const {
    // A page apart, or one worker's prefetches would take lines from the next.
    constexpr size_t kPage = 4096;
    const double stride = bytes + 2 * kPage;
    char* workspace = context.workspace<char>(stride * schedule.workers);
    if (!workspace) return;
    const Totals totals =
        tally_ranges(context, schedule, [&](Index begin, Index end, int worker, Tally& tally) {
          char* const slice = workspace + size_t(stride) / kPage * kPage * worker;
          for (Index unit = begin; unit < end; unit++) body(unit, slice, tally);
        });
    if (totals.fault == kNoFault) return;
    const Index row = totals.fault / 2, place = row % n + 1;
    context.fault(row / n, totals.fault % 2 ? -place : place);
  }
};

}  // namespace loglik::LOGLIK_ISA
