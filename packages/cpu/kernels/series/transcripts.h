// The operands that ctcLoss and ctcAlign share.
#pragma once

#include "../common/convert.h"
#include "../losses/labels.h"

namespace loglik::LOGLIK_ISA {

struct Utterance {
  // Its place in the batch, and that of its first frame among all frames.
  Index index, first_frame;
  Index frames, length;
};

// @arguments
struct Transcripts {
  // Whether every length and label is sound. If not, it records the first fault.
  bool check(Context& context) const;

  // These two stay in range whatever they read, since another thread can write to shared memory after
  // `check`.
  Utterance utterance(Index index) const;
  void read_labels(Index* to, const Utterance& utterance) const;

  Typed input;
  Labels labels;
  Typed input_lengths, target_lengths;
  Index batch, frames, longest, blank;
  // How many steps of a lattice are kept at a time.
  Index segment_steps;
  // What frame_softmax found, in the compute dtype.
  const void* peaks;
  const void* others;
};

}  // namespace loglik::LOGLIK_ISA
