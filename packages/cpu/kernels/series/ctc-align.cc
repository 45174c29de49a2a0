#include "lattice.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct CtcAlign {
  Transcripts transcripts;
  int32_t* path;
  void* log_prob;
  int32_t* spans;
};

namespace {

template <class T>
void align(const CtcAlign& plan, Lattice<T, BestPath<T>>& lattice) {
  const Transcripts& transcripts = plan.transcripts;
  const Utterance& utterance = lattice.utterance();
  int32_t* path = plan.path + utterance.first_frame;
  int32_t* spans = plan.spans + 2 * utterance.index * transcripts.longest;
  fill(path, transcripts.frames, -1), fill(spans, 2 * transcripts.longest, -1);
  const double log_prob = lattice.go_forward();
  static_cast<T*>(plan.log_prob)[utterance.index] = T(log_prob);
  if (!is_finite(log_prob)) return;

  // Every share is 0 or 1, so one state has all of the occupancy.
  lattice.go_back([&](Index frame, const Occupancy<T>& occupancy) {
    const Index pair = occupancy.lowest;
    const bool is_blank = occupancy.blank_total > 0;
    path[frame] = int32_t(is_blank ? transcripts.blank : lattice.label(pair));
    if (is_blank) return;
    spans[2 * pair] = int32_t(frame);
    spans[2 * pair + 1] = max(spans[2 * pair + 1], int32_t(frame + 1));
  });
}

}  // namespace

// @kernels CtcAlign: ctc_align
void ctc_align(Context& context, const CtcAlign& plan) {
  with_compute_type(plan.transcripts.input.dtype, [&](auto zero) {
    using T = decltype(zero);
    Totals unused;
    for_lattices<T, BestPath<T>>(context, plan.transcripts, true, unused,
                                 [&](auto& lattice, Tally&) { align(plan, lattice); });
  });
}

}  // namespace loglik::LOGLIK_ISA
