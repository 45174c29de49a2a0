// The CTC lattice of one utterance. Pair j has two states: the blank before label j, and that label. A step
// takes in one frame. One more step, in which all classes weigh 1, gathers every path in the last blank.
//
// Going forward, a step notes which share of each state's weight came from the state before. Going back,
// those shares alone pass on the probability of being in each state. That is negligible outside a window of
// pairs, so little of a long lattice is computed again from its checkpoints.
#pragma once

#include "../common/loop.h"
#include "path-weights.h"
#include "transcripts.h"

namespace loglik::LOGLIK_ISA {

// The probability of being in each state at a frame. It is 0 outside the pairs from `lowest` to `highest`.
template <class T>
struct Occupancy {
  T *blanks, *labels;
  Index lowest, highest;
  // Over the blanks, and over all states. The second is 1 but for rounding.
  T blank_total, total;
};

// Where the parts of a worker's lattice lie, in rows of `pairs` elements.
template <class T>
struct LatticeLayout {
  // A vector of pairs has four of weights, and a step leaves it two of shares.
  static constexpr Index kStateRows = 4, kShareRows = 2;
  // The states, then two rows of occupancy, one of skips and two for the labels.
  static constexpr Index kFixedRows = kStateRows + 5;

  LatticeLayout(const Transcripts& transcripts, bool goes_back)
      : pairs(round_up(min(transcripts.longest, transcripts.frames) + 1, kCacheLine / sizeof(T))),
        segment_steps(goes_back ? transcripts.segment_steps : 0),
        checkpoints(goes_back ? transcripts.frames / segment_steps : 0),
        classes(transcripts.frames > 0 ? round_up(transcripts.labels.classes, kCacheLine) : 0) {}

  double size() const {
    return (kFixedRows + double(kShareRows) * segment_steps + double(kStateRows) * checkpoints) * pairs +
           classes;
  }

  Index pairs, segment_steps, checkpoints, classes;
};

template <class T, class Paths>
class Lattice {
  using V = Vec<T>;
  using Layout = LatticeLayout<T>;
  static constexpr Index kWidth = kLanes<T>;
  // An occupancy at the window's edge below this is dropped.
  static constexpr T kNegligible = kIsFloat<T> ? T(0x1p-60) : T(0x1p-120);

 public:
  Lattice(const Transcripts& transcripts, const Layout& layout, T* memory, const Utterance& utterance)
      : transcripts_(transcripts),
        utterance_(utterance),
        segment_steps_(layout.segment_steps),
        pairs_(round_up(utterance.length + 1, kWidth)) {
    const auto take = [&](Index rows) { return (memory += rows * layout.pairs) - rows * layout.pairs; };
    states_ = take(Layout::kStateRows), occupancy_.blanks = take(1), occupancy_.labels = take(1);
    skips_ = take(1), labels_ = reinterpret_cast<Index*>(take(2));
    shares_ = take(Layout::kShareRows * layout.segment_steps);
    checkpoints_ = take(Layout::kStateRows * layout.checkpoints);
    buffer_ = memory;
  }

  const Utterance& utterance() const { return utterance_; }
  Index label(Index pair) const { return labels_[pair]; }
  T peak(Index frame) const {
    return static_cast<const T*>(transcripts_.peaks)[utterance_.first_frame + frame];
  }
  const T* others() const { return static_cast<const T*>(transcripts_.others) + utterance_.first_frame; }
  Index offset(Index frame) const { return (utterance_.first_frame + frame) * transcripts_.labels.classes; }
  // Room for a frame's classes, which `logits` may use.
  T* buffer() const { return buffer_; }
  const T* logits(Index frame) const {
    return read(transcripts_.input, offset(frame), transcripts_.labels.classes, buffer_);
  }

  // The log probability of the paths. It is -Infinity if there is none, and NaN if a frame's softmax is.
  double go_forward() {
    const double log_normalizer = sum_log_totals();
    if (!is_finite(log_normalizer)) return kNaN<double>;
    if (utterance_.length > utterance_.frames) return -kInfinity<double>;
    read_transcript();
    clear_states();
    const Index steps = utterance_.frames + 1, last = utterance_.length;
    const Index kept_from = segment_steps_ ? last_segment() * segment_steps_ : steps;
    for (Index step = 0; step < steps; step++) {
      if (step < kept_from && segment_steps_ && step % segment_steps_ == 0)
        copy(checkpoint(step / segment_steps_), states_, Layout::kStateRows * pairs_);
      advance(step, last - (steps - 1 - step), last, step < kept_from ? nullptr : shares(step - kept_from));
    }
    const T* end = states_ + Layout::kStateRows * (last - last % kWidth) + last % kWidth;
    return min(Paths::log_of(end[0], end[kWidth]) - log_normalizer, 0.0);
  }

  // After `go_forward` has found a path: calls visit(frame, occupancy) for each frame, from the last. Once a
  // frame has been visited, its logits are not read again.
  template <class Visit>
  void go_back(Visit visit) {
    fill(occupancy_.blanks, pairs_, T(0)), fill(occupancy_.labels, pairs_, T(0));
    occupancy_.blanks[occupancy_.lowest = occupancy_.highest = utterance_.length] = 1;
    for (Index segment = last_segment(); segment >= 0; segment--) {
      const Index first = segment * segment_steps_, end = min(first + segment_steps_, utterance_.frames + 1);
      if (segment < last_segment()) recompute(segment, first, end);
      for (Index step = end - 1; step >= first; step--) {
        if (step < utterance_.frames) visit(step, occupancy_);
        if (step > 0) retreat(shares(step - first));
      }
    }
  }

 private:
  struct FromLaneBelow {
    static constexpr int from(int lane) { return kWidth - 1 + lane; }
  };
  struct FromLaneAbove {
    static constexpr int from(int lane) { return 1 + lane; }
  };

  Index last_segment() const { return utterance_.frames / segment_steps_; }
  T* checkpoint(Index segment) const { return checkpoints_ + Layout::kStateRows * pairs_ * segment; }
  T* shares(Index step_in_segment) const { return shares_ + Layout::kShareRows * pairs_ * step_in_segment; }

  // The first pair of the vector that holds the pair before `pair`.
  static Index vector_before(Index pair) { return max<Index>(pair - 1, 0) / kWidth * kWidth; }
  static Weight<T> no_path() { return {splat(-kInfinity<T>), splat(Paths::kMinorOfOne)}; }
  static Weight<T> load_weight(const T* from) { return {load(from), load(from + kWidth)}; }
  static void store_weight(T* to, Weight<T> weight) {
    store(to, weight.major), store(to + kWidth, weight.minor);
  }

  // Weights are relative to each frame's peak, and this is what that leaves out.
  double sum_log_totals() const {
    Sum<double> sum{};
    for (Index i = 0; i < utterance_.frames; i += kWidth)
      sum.add(sum_lanes(log1p_nonnegative(load_up_to(others() + i, utterance_.frames - i))));
    return sum.value();
  }

  // The last pair and those past it have no label. What their lanes compute never flows back.
  void read_transcript() {
    transcripts_.read_labels(labels_, utterance_);
    for (Index pair = utterance_.length; pair < pairs_; pair++) labels_[pair] = transcripts_.blank;
    for (Index pair = 0; pair < pairs_; pair++) skips_[pair] = pair > 0 && labels_[pair] != labels_[pair - 1];
  }

  void clear_states() {
    for (Index i = 0; i < Layout::kStateRows * pairs_; i += 2 * kWidth) store_weight(states_ + i, no_path());
    states_[0] = 0;
  }

  // Takes in a frame. Only the pairs from `lowest` to `highest` need be right afterwards.
  LOGLIK_NOINLINE void advance(Index step, Index lowest, Index highest, T* shares) const {
    const bool is_frame = step < utterance_.frames;
    const T* frame = is_frame ? logits(step) : nullptr;
    const T shift = is_frame ? peak(step) : 0;
    const auto blank_factor = Paths::factor(splat(is_frame ? frame[transcripts_.blank] - shift : T(0)));
    const Index* labels = labels_;
    const T* skips = skips_;
    T* states = states_;
    Weight<T> below = no_path();
    for (Index pair = vector_before(lowest), end = min(highest, step); pair <= end; pair += kWidth) {
      T* state = states + Layout::kStateRows * pair;
      const Weight<T> blank = load_weight(state), label = load_weight(state + 2 * kWidth);
      const Joined<T> to_blank = Paths::join(blank, {shuffle<FromLaneBelow>(below.major, label.major),
                                                     shuffle<FromLaneBelow>(below.minor, label.minor)});
      const auto may_skip = load(skips + pair) != T(0);
      const Joined<T> to_label = Paths::join(label, {select(may_skip, to_blank.weight.major, blank.major),
                                                     select(may_skip, to_blank.weight.minor, blank.minor)});
      V x{};
      if (is_frame)
        x = from_lanes<T>([&](int lane) LOGLIK_LAMBDA { return frame[labels[pair + lane]]; }) - shift;
      store_weight(state, Paths::times(to_blank.weight, blank_factor));
      store_weight(state + 2 * kWidth, Paths::times(to_label.weight, Paths::factor(x)));
      if (shares) store(shares + 2 * pair, to_blank.share), store(shares + 2 * pair + kWidth, to_label.share);
      below = label;
    }
  }

  // Finds the shares of a segment's steps again, for the pairs from which the window can be reached.
  void recompute(Index segment, Index first, Index end) {
    const Index lowest = occupancy_.lowest, highest = occupancy_.highest;
    const Index from = Layout::kStateRows * vector_before(lowest - (end - first));
    copy(states_ + from, checkpoint(segment) + from,
         Layout::kStateRows * round_up(highest + 1, kWidth) - from);
    for (Index step = first; step < end; step++)
      advance(step, lowest - (end - 1 - step), highest, shares(step - first));
  }

  // Moves the occupancy to the frame before.
  LOGLIK_NOINLINE void retreat(const T* shares) {
    T *blanks = occupancy_.blanks, *labels = occupancy_.labels;
    const T* skips = skips_;
    Index lowest = occupancy_.lowest, highest = occupancy_.highest;
    V above{}, blank_totals{}, label_totals{};
    for (Index pair = highest / kWidth * kWidth, end = vector_before(lowest); pair >= end; pair -= kWidth) {
      const V label = load(labels + pair), entered = label * load(shares + 2 * pair + kWidth);
      const V skipped = entered * load(skips + pair), joined = load(blanks + pair) + skipped;
      const V to_previous = joined * load(shares + 2 * pair);
      const V blank_before = (joined - to_previous) + (entered - skipped);
      const V label_before = (label - entered) + shuffle<FromLaneAbove>(to_previous, above);
      store(blanks + pair, blank_before), store(labels + pair, label_before);
      blank_totals += blank_before, label_totals += label_before;
      above = to_previous;
    }
    occupancy_.blank_total = sum_lanes(blank_totals);
    occupancy_.total = occupancy_.blank_total + sum_lanes(label_totals);

    const auto drops = [&](Index pair) LOGLIK_LAMBDA {
      if (lowest == highest || blanks[pair] + labels[pair] >= kNegligible) return false;
      return blanks[pair] = labels[pair] = 0, true;
    };
    lowest = max<Index>(lowest - 1, 0);
    while (drops(lowest)) lowest++;
    while (drops(highest)) highest--;
    occupancy_.lowest = lowest, occupancy_.highest = highest;
  }

  const Transcripts& transcripts_;
  const Utterance utterance_;
  const Index segment_steps_, pairs_;
  T *states_, *skips_, *shares_, *checkpoints_, *buffer_;
  Index* labels_;
  Occupancy<T> occupancy_;
};

// Fewer threads take utterances where their lattices would together need more than this.
constexpr double kMostLatticeBytes = 1 << 30;

// Checks the transcripts, and calls body(lattice, tally) for each. Returns false if the kernel must return.
template <class T, class Paths, class Body>
bool for_lattices(Context& context, const Transcripts& transcripts, bool goes_back, Totals& totals,
                  Body body) {
  const LatticeLayout<T> layout(transcripts, goes_back);
  const double step_nanoseconds = 30 + layout.pairs + (goes_back ? 0.3 * layout.classes : 0);
  Schedule schedule =
      context.schedule(transcripts.batch, step_nanoseconds * transcripts.batch * (transcripts.frames + 1));
  schedule.workers =
      int(max(1.0, min<double>(schedule.workers, kMostLatticeBytes / (layout.size() * sizeof(T)))));
  T* workspace = context.workspace<T>(schedule.workers * layout.size());
  if (!workspace || !transcripts.check(context)) return false;
  totals = tally_ranges(context, schedule, [&](Index begin, Index end, int worker, Tally& tally) {
    for (Index index = begin; index < end; index++) {
      T* memory = workspace + worker * Index(layout.size());
      Lattice<T, Paths> lattice(transcripts, layout, memory, transcripts.utterance(index));
      body(lattice, tally);
    }
  });
  return true;
}

}  // namespace loglik::LOGLIK_ISA
