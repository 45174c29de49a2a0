#pragma once

#include "cross-entropy.h"
#include "row-reduction.h"

namespace loglik::LOGLIK_ISA {

// The labels, weights and scales of a tile of a cross-entropy.
// A position costs Σ share · -ln softmax, and its mass is Σ share. A label's share is handled apart, so that
// plain labels need no pass over the shares.
template <class T>
class ClassTargets {
 public:
  LOGLIK_INLINE ClassTargets(const CrossEntropy& plan, Index first, Index count, Tally& tally)
      : plan_(plan.classes), smoothing_(plan.smoothing), scale_buffer_(plan_.loss.reduction) {
    scales_ = scale_buffer_.read(first, count);
    losses = plan_.loss.losses(first, loss_buffer_);
    if (!plan_.labels.array) return;
    const LabelCounts found = plan_.labels.decode(labels_, first, count, tally);
    const T* weights = static_cast<const T*>(plan_.weight);
    Labels::weigh<T>(is_counted_, labels_, count, found, nullptr);
    if (weights) Labels::weigh(label_weights_, labels_, count, found, weights);
  }

  T* losses;

 protected:
  // Gives a cell's shares, without the label's. `spread` is what smoothing gives to every class.
  template <class V>
  LOGLIK_INLINE auto shares_with(const V& spread) const {
    const bool has_labels = bool(plan_.labels.array);
    const T* weights = static_cast<const T*>(plan_.weight);
    return [&spread, has_labels, weights, unsmoothed = T(1 - smoothing_)](auto cell) LOGLIK_LAMBDA {
      using Cells = decltype(cell.first());
      const Cells probability =
          has_labels ? Cells(spread) : fma(cell.second(), all<Cells>(unsmoothed), Cells(spread));
      return weights ? where(probability != T(0), times(cell.of_class(weights), probability)) : probability;
    };
  }

  template <bool kAlong>
  void skip(const Group<T, kAlong>& group) const {
    group.scatter(losses, splat(T(0)));
    if (!plan_.loss.grad) return;
    group.write([&](const Slab<T>& slab)
                    LOGLIK_LAMBDA { group.put(slab, [](auto) LOGLIK_LAMBDA { return splat(T(0)); }); });
  }

  const ClassLoss& plan_;
  const double smoothing_;
  const T* scales_;
  Scales<T> scale_buffer_;
  alignas(kCacheLine) Index labels_[kLabelTile];
  // 1 or 0.
  T is_counted_[kLabelTile];
  T label_weights_[kLabelTile], loss_buffer_[kLabelTile];
};

// A tile of a plan that has a temperature, a z-loss or a focal factor.
template <class T>
void run_adjusted_tile(const CrossEntropy& plan, const RowStage<T>& stage, Index first, Index count,
                       Tally& tally);

}  // namespace loglik::LOGLIK_ISA
