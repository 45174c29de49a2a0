#include "../losses/loss.h"
#include "lattice.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct CtcLoss {
  Transcripts transcripts;
  Loss loss;
  bool divides_by_length, zero_infinity;
};

namespace {

template <class T>
using SummedLattice = Lattice<T, AllPaths<T>>;

// A frame's gradient is its softmax less the occupancy of each class's states.
template <class T>
void write_gradient(const CtcLoss& plan, SummedLattice<T>& lattice, T scale) {
  const Index classes = plan.transcripts.labels.classes, last = lattice.utterance().length - 1;
  lattice.go_back([&](Index frame, const Occupancy<T>& occupancy) {
    const T* logits = lattice.logits(frame);
    T* row = destination(plan.loss.grad, lattice.offset(frame), lattice.buffer());
    const T peak = lattice.peak(frame), per_exponential = scale / (1 + lattice.others()[frame]);
    const Index ahead = frame > 0 ? -classes : 0;
    for_vectors<T, 4>(classes, [&](auto at) LOGLIK_LAMBDA {
      at.prefetch(logits, ahead), at.prefetch(row, ahead);
      at.put(row, exp_nonpositive(at.get(logits) - peak) * per_exponential);
    });
    const T per_occupancy = scale / occupancy.total;
    row[plan.transcripts.blank] -= occupancy.blank_total * per_occupancy;
    for (Index pair = occupancy.lowest, end = min(occupancy.highest, last); pair <= end; pair++)
      row[lattice.label(pair)] -= occupancy.labels[pair] * per_occupancy;
    commit(plan.loss.grad, lattice.offset(frame), row, classes);
  });
}

template <class T>
void score(const CtcLoss& plan, SummedLattice<T>& lattice, Tally& tally) {
  const Loss& loss = plan.loss;
  const Utterance& utterance = lattice.utterance();
  const double cost = 0 - lattice.go_forward();
  const double divisor = plan.divides_by_length ? max<Index>(utterance.length, 1) : 1;
  const double term = plan.zero_infinity && cost == kInfinity<double> ? 0 : cost / divisor;
  tally.loss.add(term);
  if (loss.out && loss.reduction.is_none) loss.out.as<T>()[utterance.index] = T(term);
  if (!loss.grad) return;

  const Index classes = plan.transcripts.labels.classes;
  const Index live_frames = cost == kInfinity<double> ? 0 : utterance.frames;
  if (is_finite(cost)) {
    const double scale = loss.reduction.has_uniform_scale()
                             ? loss.reduction.uniform_scale()
                             : read_number(loss.reduction.grad_output.tensor, utterance.index);
    write_gradient(plan, lattice, T(scale / divisor));
  } else if (live_frames > 0) {
    fill(lattice.buffer(), classes, kNaN<T>);
    for (Index frame = 0; frame < live_frames; frame++)
      write_from(loss.grad, lattice.offset(frame), lattice.buffer(), classes);
  }
  __builtin_memset(loss.grad.at(lattice.offset(live_frames)), 0,
                   (plan.transcripts.frames - live_frames) * classes * size_of(loss.grad.dtype));
}

}  // namespace

// @kernels CtcLoss: ctc_loss
void ctc_loss(Context& context, const CtcLoss& plan) {
  const Transcripts& transcripts = plan.transcripts;
  with_compute_type(transcripts.input.dtype, [&](auto zero) {
    using T = decltype(zero);
    Totals totals;
    const auto body = [&](SummedLattice<T>& lattice, Tally& tally) { score(plan, lattice, tally); };
    if (for_lattices<T, AllPaths<T>>(context, transcripts, bool(plan.loss.grad), totals, body))
      plan.loss.finish(totals.loss, transcripts.batch * transcripts.frames * transcripts.labels.classes);
  });
}

}  // namespace loglik::LOGLIK_ISA
