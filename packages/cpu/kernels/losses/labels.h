#pragma once

#include "../common/sum.h"

namespace loglik::LOGLIK_ISA {

// How many labels a kernel decodes at a time.
constexpr Index kLabelTile = 256;

struct LabelCounts {
  Index ignored;
  bool has_bad;
};

// Every read checks again, since another thread can write to shared memory between two passes.
// @arguments
struct Labels {
  static constexpr Index kBackground = -1, kIgnored = -2, kBad = -3;

  // Gives each label's class, or one of the three codes, and notes the first bad one.
  LabelCounts decode(Index* to, Index first, Index count, Tally& tally) const;

  // For a loss with no background: each code's weight, which is 1 with no `weights`, and 0 if it is no class.
  template <class T>
  static void weigh(T* to, const Index* codes, Index count, LabelCounts found, const T* weights);

  // The first bad label, and the sum of the weights of those not ignored. With no `weights` each has 1.
  template <class T>
  Totals survey(const Context& context, Index count, const T* weights) const;

  // Whether there is a fault, which it then records.
  bool report(Context& context, const Totals& totals) const;

  Typed array;
  Index classes;
  int64_t ignore_index;
  // Equal to `ignore_index` for a loss that has no background.
  int64_t background_index;
};

}  // namespace loglik::LOGLIK_ISA
