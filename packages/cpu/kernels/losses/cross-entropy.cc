#include "cross-entropy.h"

#include "class-targets.h"

namespace loglik::LOGLIK_ISA {

namespace {

template <class T>
class Tile : public ClassTargets<T> {
  using Targets = ClassTargets<T>;
  using Targets::is_counted_, Targets::label_weights_, Targets::labels_, Targets::plan_, Targets::scales_,
      Targets::smoothing_;

 public:
  using Targets::losses;

  Tile(const CrossEntropy& plan, Index first, Index count, Tally& tally)
      : Targets(plan, first, count, tally),
        has_few_classes_(plan_.labels.array && plan_.layout.classes <= kLanes<T> && smoothing_ == 0) {
    if (has_few_classes_)
      read_into(label_numbers_, {reinterpret_cast<char*>(labels_), kIndexDtype}, 0, count);
  }

  template <bool kAlong>
  LOGLIK_NOINLINE void operator()(const Group<T, kAlong>& group) const {
    using V = typename Group<T, kAlong>::V;
    const bool has_labels = bool(plan_.labels.array), has_shares = !has_labels || smoothing_ != 0;
    const V zero = all<V>(0), is_counted = has_labels ? group.gather(is_counted_) : all<V>(1);
    if (!any(is_counted != zero)) return this->skip(group);

    const T* weights = static_cast<const T*>(plan_.weight);
    const T unsmoothed = T(1 - smoothing_);
    const V spread = is_counted * T(smoothing_ / plan_.layout.classes);
    const auto share = this->shares_with(spread);

    // Of few classes, comparing each with the labels is quicker than visiting the lanes one by one.
    const bool compares_labels = !kAlong && has_few_classes_;
    V picked = zero;
    if constexpr (!kAlong) {
      if (compares_labels) {
        const V label = group.gather(label_numbers_);
        picked =
            group.sum([&](auto cell) LOGLIK_LAMBDA { return where(cell.is_class(label), cell.first()); });
      }
    }
    if (has_labels && !compares_labels) picked = group.pick(labels_);
    const Peak<V> peak = group.peak();
    const V label_weight = !has_labels ? zero : weights ? group.gather(label_weights_) : is_counted;
    const V label_share = has_shares ? times(all<V>(unsmoothed), label_weight) : label_weight;
    V shares = zero, loss = times(label_share, peak.value - picked);
    if (has_shares) {
      shares = group.sum(share);
      const auto cost = [&](auto cell)
                            LOGLIK_LAMBDA { return times(share(cell), peak.value - cell.first()); };
      if (plan_.loss.out) loss = loss + group.sum(cost);
    }

    // The output holds the exponentials until their sum is known.
    const bool is_saved = plan_.loss.grad && group.is_resident();
    const ExponentialSums<V> sums = group.sum_exponentials(peak, is_saved);
    const V mass = label_share + shares;
    const auto has_mass = mass != zero;
    if (plan_.loss.out) group.scatter(losses, loss + where(has_mass, mass * log1p_nonnegative(sums.others)));
    if (!plan_.loss.grad) return;

    const V scale = group.gather(scales_), factor = mass * scale / sums.total;
    using LaneValues = typename Group<T, kAlong>::LaneValues;
    // The usual case leaves here, since compilers prepare for every branch of the general one.
    if (is_saved && !has_shares && !compares_labels && !sums.may_be_certain && !any(~has_mass)) {
      const Slab<T> slab = group.resident;
      const LaneValues terms(times(label_share, scale));
      group.put(slab, [&](auto cell) LOGLIK_LAMBDA { return cell.out() * factor; });
      return group.at_classes(slab, labels_, [&](T& out, Index i) LOGLIK_LAMBDA { out -= terms[i]; });
    }

    // At a near-certain class, mass · softmax and the share can cancel. Its gradient is then made from the
    // mass of the other classes, and their exponentials.
    const auto is_certain = [&]() LOGLIK_LAMBDA { return has_mass & (sums.total < T(kCertainTotal)); };
    const auto certain_grad = [&](V other_mass) LOGLIK_LAMBDA {
      return fnma(factor, sums.others, times(other_mass, scale));
    };
    const bool mends_probabilities = sums.may_be_certain && !has_labels;
    V other_mass = zero;
    if (mends_probabilities) {
      other_mass = group.sum([&](auto cell) LOGLIK_LAMBDA {
        return where(is_saved ? cell.out() != T(1) : cell.first() != peak.value, share(cell));
      });
    }

    // What becomes of the softmax's part at each label: it is retained and added to, or replaced.
    const auto is_label_certain = [&]() LOGLIK_LAMBDA { return is_certain() & (picked == peak.value); };
    const auto retained = [&]() LOGLIK_LAMBDA { return where(~is_label_certain(), all<V>(1)); };
    const auto added = [&]() LOGLIK_LAMBDA {
      return select(is_label_certain(), certain_grad(shares - spread * label_weight),
                    -times(label_share, scale));
    };

    group.write([&](const Slab<T>& slab) LOGLIK_LAMBDA {
      if (!is_saved) group.put_exponentials(slab, peak.value);
      const auto softmax = [&](auto cell) LOGLIK_LAMBDA { return where(has_mass, cell.out() * factor); };
      if constexpr (!kAlong) {
        if (compares_labels) {
          const V label = group.gather(label_numbers_), label_factor = retained(), label_term = added();
          return group.put(slab, [&](auto cell) LOGLIK_LAMBDA {
            return select(cell.is_class(label), softmax(cell) * label_factor + label_term, softmax(cell));
          });
        }
      }
      const auto grad = [&](auto cell) LOGLIK_LAMBDA { return softmax(cell) - times(share(cell), scale); };
      if (mends_probabilities) {
        const V marker = select(is_certain(), all<V>(1), all<V>(-1)), mended = certain_grad(other_mass);
        group.put(slab, [&](auto cell) LOGLIK_LAMBDA {
          return select(cell.out() == marker, decltype(cell.out())(mended), grad(cell));
        });
      } else if (has_shares) {
        group.put(slab, grad);
      } else if (any(~has_mass)) {
        group.put(slab, softmax);
      } else {
        group.put(slab, [&](auto cell) LOGLIK_LAMBDA { return cell.out() * factor; });
      }
      if (!has_labels) return;

      const LaneValues factors(retained()), terms(added());
      group.at_classes(slab, labels_,
                       [&](T& out, Index i) LOGLIK_LAMBDA { out = out * factors[i] + terms[i]; });
    });
  }

 private:
  const bool has_few_classes_;
  alignas(kCacheLine) T label_numbers_[kLabelTile];
};

template <class T>
void run_cross_entropy(Context& context, CrossEntropy& plan) {
  const Loss& loss = plan.classes.loss;
  const ClassLayout& layout = plan.classes.layout;
  const auto survey = [&] {
    if (plan.classes.labels.array) return plan.classes.survey<T>(context);
    plan.classes.set_total_weight<T>(layout.positions);
    return true;
  };
  if (layout.size() == 0) {
    if (!survey()) return;
    if (loss.out && loss.reduction.is_none) fill(loss.out.as<T>(), layout.positions, T(0));
    return loss.finish(0, 0);
  }

  const RowTiling tiling(context, layout, {loss.input, plan.probabilities, loss.grad}, kDtypeOf<T>,
                         plan.adjustments.softcap);
  T* workspace = row_workspace<T>(context, tiling);
  if (!workspace || !survey()) return;
  const auto run_tile = [&](const RowStage<T>& stage, Index first, Index count, Tally& tally) {
    if (plan.adjustments.changes_terms()) return run_adjusted_tile(plan, stage, first, count, tally);
    const Tile<T> tile(plan, first, count, tally);
    for_groups(stage, first, count, tile);
    loss.collect(tally, first, tile.losses, count);
  };
  loss.finish(for_row_tiles(context, tiling, workspace, run_tile).loss, layout.size());
}

}  // namespace

// @kernels CrossEntropy: cross_entropy
void cross_entropy(Context& context, CrossEntropy& plan) {
  with_compute_type(plan.classes.loss.input.dtype,
                    [&](auto zero) { run_cross_entropy<decltype(zero)>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
