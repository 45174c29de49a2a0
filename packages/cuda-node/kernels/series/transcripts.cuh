// What the kernels of ctcLoss and ctcAlign hand to each other.
#pragma once

#include "../common/typed.cuh"

struct Utterance {
  // Both are 0 for a faulty one.
  int frames, length;
  int isFaulty;
  // Of its paths: -Infinity if there is none, and NaN on a fault or if a frame's softmax is.
  double logProb;
};

// A frame's greatest logit, the blank's logit less that, and Σ exp(logit - peak) less 1.
template <class C>
struct alignas(16) Frame {
  C peak, blank, excess, unused;
};

// @arguments
struct Transcripts {
  Index batch, frames, longest;
  int32_t classes, blank;
  // The most pairs of states that an utterance with a path has.
  int32_t pairs;
  // 24 bytes each.
  Utterance* utterances;
  // [batch, pairs].
  int32_t* classOfPair;
  // [batch, frames] of Frame.
  void* summaries;
};

// The pairs of an utterance in the order of their classes, so that a class's occupancy has a fixed order.
// @arguments
struct PairsByClass {
  // [batch, pairs].
  int32_t* order;
  // [batch, classes]: where each class starts in `order`, and where it ends.
  int2* runs;
};
